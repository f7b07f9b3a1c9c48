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

    public function __construct(array $environment)
    {
        $this->environment = $environment;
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
        return proc_open($command, $streams, $pipes, $folder, $environment);
    }

    // The exit code, or null while it runs. PHP tells it once only.
    public static function exitCode($process)
    {
        $status = proc_get_status($process);
        if ($status['running']) {
            return null;
        }
        return $status['signaled'] ? 128 + $status['termsig'] : $status['exitcode'];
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
        $status = proc_get_status($keeper);
        $pid = $status['pid'];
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

    // Whether anything runs in this sandbox but the relay, its clocks and the sandbox's init.
    public function othersRunning()
    {
        foreach (glob('/proc/[0-9]*') as $folder) {
            $pid = (int) basename($folder);
            $alive = preg_match('/^.*\) [^ZX]/s', (string) file_get_contents("$folder/stat"));
            if ($alive && $pid !== 1 && $pid !== getmypid() && !isset($this->keepers[$pid])) {
                return true;
            }
        }
        return false;
    }

    // What has been appended to a file since the last time. Of a huge amount, the start and the end.
    public function drain($path)
    {
        clearstatcache();
        $from = isset($this->drained[$path]) ? $this->drained[$path] : 0;
        $size = $this->drained[$path] = (int) filesize($path);
        if ($size <= $from) {
            return '';
        }
        $file = fopen($path, 'r+');
        $text = stream_get_contents($file, min($size - $from, self::OUTPUT_PIECE), $from);
        $rest = max($from + self::OUTPUT_PIECE, $size - self::OUTPUT_PIECE);
        if ($rest < $size) {
            $gap = $rest > $from + self::OUTPUT_PIECE ? "\n" : '';
            $text .= $gap . stream_get_contents($file, $size - $rest, $rest);
        }
        // Not every time: ext4 writes a truncated file out to the disk when it is closed.
        if ($size > 16 * self::OUTPUT_PIECE && ftruncate($file, 0)) {
            $this->drained[$path] = 0;
        }
        fclose($file);
        return $text;
    }
}
