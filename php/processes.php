<?php
// The processes that the relay starts, and the pinned clock that they share.

class Processes
{
    const OUTPUT_PIECE = 1048576;

    private $environment;
    private $clockEnvironment = array();
    private $clocks = array();
    private $keepers = array();
    private $drained = array();
    private $ids = array();
    private $exitCodes = array();
    private $started = array();

    public function __construct(array $environment)
    {
        $this->environment = $environment;
    }

    public function setVariable($name, $value)
    {
        $this->environment[$name] = $value;
    }

    public function start($command, $folder, $output, $errors)
    {
        $streams = array(array('file', '/dev/null', 'r'), array('file', $output, 'a'));
        $streams[] = array('file', $errors, 'a');
        // proc_open() drops variables whose value is empty.
        foreach (array_keys($this->environment, '', true) as $name) {
            $command = 'export ' . escapeshellarg("$name=") . "\n$command";
        }
        $environment = $this->clockEnvironment + $this->environment;
        $process = proc_open($command, $streams, $pipes, $folder, $environment);
        $this->started[$this->id($process)] = true;
        return $process;
    }

    // The exit code, or null while it runs.
    public function exitCode($process)
    {
        $this->id($process);
        return $this->exitCodes[(int) $process];
    }

    // PHP tells an exit code once only, so each look at a process keeps it.
    public function id($process)
    {
        $key = (int) $process;
        if (!isset($this->exitCodes[$key])) {
            $status = proc_get_status($process);
            $code = $status['signaled'] ? 128 + $status['termsig'] : $status['exitcode'];
            $this->exitCodes[$key] = $status['running'] ? null : $code;
            $this->ids[$key] = $status['pid'];
        }
        return $this->ids[$key];
    }

    // libfaketime counts calls in shared memory, which lives as long as the process that made it.
    // A process killed while it reads the clock keeps the lock, so each new server gets a new one.
    public function newClock(array $settings)
    {
        $streams = array(array('pipe', 'r'), array('pipe', 'w'), array('file', '/dev/null', 'w'));
        $command = 'exec env';
        foreach ($settings as $name => $value) {
            $command .= ' ' . escapeshellarg("$name=$value");
        }
        $keeper = proc_open("$command cat", $streams, $pipes);
        fwrite($pipes[0], "\n");
        fgets($pipes[1]);
        $pid = $this->id($keeper);
        $this->keepers[$pid] = array($keeper, $pipes);
        $memory = fopen("/dev/shm/faketime_shm_$pid", 'r+');
        if (!$memory) {
            return false;
        }
        $this->clocks[] = $memory;
        $shared = array('FAKETIME_SHARED' => "/faketime_sem_$pid /faketime_shm_$pid");
        $this->clockEnvironment = $shared + $settings;
        return true;
    }

    public function setClock($calls)
    {
        foreach ($this->clocks as $memory) {
            rewind($memory);
            fwrite($memory, $calls);
        }
    }

    // The ids of the sandbox's processes, as keys, but for its init, the relay and what that started.
    public function others()
    {
        $every = array_flip(array_filter(scandir('/proc', SCANDIR_SORT_NONE), 'is_numeric'));
        return array_diff_key($every, $this->started, $this->keepers, array(1 => 0, getmypid() => 0));
    }

    // The id of a process's parent, or null when the process has ended.
    public static function parentOf($pid)
    {
        $alive = preg_match('/^.*\) [^ZX] (\d+)/s', (string) file_get_contents("/proc/$pid/stat"), $found);
        return $alive ? (int) $found[1] : null;
    }

    public static function isAlive($pid)
    {
        return self::parentOf($pid) !== null;
    }

    // In words that are the same on both sides of a hop.
    public static function commandOf($pid)
    {
        $command = trim(strtr((string) file_get_contents("/proc/$pid/cmdline"), "\0", ' '));
        $isServer = preg_match('~' . preg_quote(__DIR__, '~') . '/(router\.php|run/apache\.conf)~', $command);
        return $isServer ? 'a fork of the server' : str_replace(PHP_BINARY, 'php', $command);
    }

    // The file has been put back as it was, and only what comes after that is new.
    public function skip($path, $size)
    {
        if (isset($this->drained[$path])) {
            $this->drained[$path] = $size;
        }
    }

    // What has been appended to a file since the last time. Of a huge amount, the start and the end.
    public function drain($path, $start = 0, $isOurs = true)
    {
        clearstatcache();
        $from = isset($this->drained[$path]) ? $this->drained[$path] : $start;
        $size = $this->drained[$path] = (int) filesize($path);
        $from = $size < $from ? 0 : $from;  // the app has emptied it
        if ($size <= $from) {
            return '';
        }
        $file = fopen($path, $isOurs ? 'r+' : 'r');
        $text = stream_get_contents($file, min($size - $from, self::OUTPUT_PIECE), $from);
        $rest = max($from + self::OUTPUT_PIECE, $size - self::OUTPUT_PIECE);
        if ($rest < $size) {
            $gap = $rest > $from + self::OUTPUT_PIECE ? "\n" : '';
            $text .= $gap . stream_get_contents($file, $size - $rest, $rest);
        }
        // Not every time: ext4 writes a truncated file out to the disk when it is closed.
        if ($isOurs && $size > 16 * self::OUTPUT_PIECE && ftruncate($file, 0)) {
            $this->drained[$path] = 0;
        }
        fclose($file);
        return $text;
    }
}
