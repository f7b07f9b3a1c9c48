<?php
// Runs inside the sandbox and does as hopgate says. It knows no HTTP: it starts processes, and
// carries bytes between its stdin and stdout and the sandbox's loopback.
// Each public method is a command, and returns the fields of its reply.

error_reporting(0);
umask(022);  // not the host's
ini_set('memory_limit', '-1');
require __DIR__ . '/wire.php';
require __DIR__ . '/processes.php';
require __DIR__ . '/background.php';
require __DIR__ . '/network.php';
require __DIR__ . '/servers.php';

class Relay
{
    private $wire;
    private $network;
    private $processes;
    private $background;
    private $run;
    private $clock = array();
    private $jobs = array();
    private $servers;
    private $helpers = array();

    public function __construct(Wire $wire)
    {
        $this->wire = $wire;
        $this->network = new Network($wire);
        $this->run = __DIR__ . '/run';
    }

    // $unwanted matches the names of variables not to inherit, and the other arguments are
    // NAME=value. The reply is the real time in here.
    public function hello($unwanted)
    {
        $inherited = array_filter($_SERVER, 'is_string');
        $unwanted .= '|PHP_SELF|SCRIPT_(?:FILE)?NAME|PATH_TRANSLATED|DOCUMENT_ROOT';
        $inherited = array_diff_key($inherited, array_flip(preg_grep("/^(?:$unwanted)$/", array_keys($inherited))));
        $environment = self::pairs(array_slice(func_get_args(), 1)) + $inherited;
        // hopgate's folder comes after the build's own, which an image may have named.
        $scanned = isset($environment['PHP_INI_SCAN_DIR']) ? $environment['PHP_INI_SCAN_DIR'] : '';
        $environment['PHP_INI_SCAN_DIR'] = "$scanned:" . __DIR__ . '/ini';
        $environment['PATH'] = __DIR__ . '/bin:' . $environment['PATH'];
        $this->processes = new Processes($environment);
        return $this->now();
    }

    // Runs a method of the class $name, which the file of that name in lower case has.
    public function helper($name, $method)
    {
        if (!isset($this->helpers[$name])) {
            require __DIR__ . '/' . strtolower($name) . '.php';
            $this->helpers[$name] = new $name($this->wire, $this->network, $this->processes);
        }
        return call_user_func_array(array($this->helpers[$name], $method), array_slice(func_get_args(), 2));
    }

    // What has been added to one of the app's own logs. The first time, from that byte on.
    public function log($path, $from)
    {
        return array($this->processes->drain($path, (int) $from, false));
    }

    public function now()
    {
        return array(time());
    }

    public function pinClock()
    {
        $this->clock = self::pairs(func_get_args());
        return array((int) $this->processes->newClock($this->clock));
    }

    // The arguments are the addresses on which the app's outbound calls are taken. The reply is
    // whether the sandbox allows that.
    public function intercept()
    {
        call_user_func_array(array($this, 'take'), func_get_args());
        return array((int) $this->network->answerNames());
    }

    // More such addresses. One that the app has taken stays the app's.
    public function take()
    {
        foreach (func_get_args() as $address) {
            $this->network->accept($address, function ($client) use ($address) {
                $this->wire->carry($client, $this->network->asNamed($address));
            });
        }
        return array();
    }

    public function reaches($address)
    {
        return array((int) (bool) Network::connect($address));
    }

    public function start($command, $folder, $calls, $seed)
    {
        $this->setMoment($calls, $seed);
        $output = "$this->run/job" . count($this->jobs);
        $this->jobs[] = array($this->processes->start($command, $folder, $output, $output), $output);
        return array(count($this->jobs) - 1);
    }

    // The exit code, which is empty when time ran out, and the output.
    public function finish($job, $seconds)
    {
        list($process, $output) = $this->jobs[$job];
        $deadline = microtime(true) + $seconds;
        while (($code = $this->processes->exitCode($process)) === null && microtime(true) < $deadline) {
            $this->wire->pump(0.002);
        }
        if ($code === null) {
            proc_terminate($process, 9);
        }
        return array($code, $this->processes->drain($output));
    }

    // Their command lines.
    public function othersRunning()
    {
        $running = array_filter(array_keys($this->processes->others()), 'Processes::isAlive');
        return array_map('Processes::commandOf', $running);
    }

    // $address is the app's own, or empty where there is no sandbox.
    public function serve($command, $folder, $address)
    {
        $this->servers = new Servers($this->wire, $this->processes, $command, $folder, "$this->run/log");
        if ($address !== '') {
            $this->background = new Background($this->processes);  // /proc shows the sandbox alone
            if (!$this->network->accept($address, array($this->servers, 'callSelf'))) {
                return array(0, "Something else listens on $address.");
            }
        }
        return array((int) ($this->servers->idle() !== null), $this->processes->drain("$this->run/log"));
    }

    // Makes the servers forget what they keep in memory from one request to the next.
    public function forget()
    {
        $this->servers->stop(1);
        touch("$this->run/forget");
        return array();
    }

    // Sends the answer as data frames. For the reply, see endTurn().
    public function request($message, $seconds, $limit, $calls, $seed)
    {
        $server = $this->servers->idle();
        $this->beginTurn($calls, $seed);
        $ending = $server === null ? 'died' : $this->servers->exchange($server, $message, $seconds, $limit);
        $left = $ending === 'answered' ? $this->settle($seconds) : array();
        $log = $this->processes->drain("$this->run/log");
        if ($ending === 'answered' && strpos($log, "\0hopgate") === false) {
            usleep(100000);  // the router did not get to its end: a crash takes a moment to show
        }
        if ($ending === 'answered' && $this->servers->hasDied($server)) {
            $ending = 'died';
        }
        return $this->endTurn($ending, '', $log, $left);
    }

    // As request(), for a shell command. Its output is the answer.
    public function command($script, $folder, $seconds, $limit, $calls, $seed)
    {
        $output = "$this->run/output";
        $this->beginTurn($calls, $seed);
        $process = $this->processes->start($script, $folder, $output, $output);
        $deadline = microtime(true) + $seconds;
        do {
            $this->wire->pump(0.002);
            $code = $this->processes->exitCode($process);
        } while ($code === null && microtime(true) < $deadline && self::size($output) <= $limit);
        if ($code === null) {
            self::killFamily($this->processes->id($process));
        }
        $left = $code === null ? array() : $this->settle($seconds);
        $ending = self::size($output) > $limit ? 'oversize' : ($code === null ? 'timeout' : 'answered');
        if ($ending === 'answered') {
            $this->read($output);
        }
        unlink($output);  // what is still running must not write into the next one's
        return $this->endTurn($ending, $code, $this->processes->drain("$this->run/log"), $left);
    }

    // The file holds the seed, and its mtime is the real time. ext4 would flush a truncated file.
    private function setMoment($calls, $seed)
    {
        $this->processes->setClock($calls);
        unlink("$this->run/now");
        file_put_contents("$this->run/now", $seed);
        unlink("$this->run/seeded");  // see steady.php
    }

    private function beginTurn($calls, $seed)
    {
        $this->setMoment($calls, $seed);
        $this->network->startCounting();
    }

    // Waits for the work that a turn has started, and returns the commands that outlast the wait.
    private function settle($seconds)
    {
        $left = $this->background ? $this->awaitBackground($seconds) : array();
        while ($this->wire->pump(0)) {
            // A call that the app sent without waiting still belongs to this turn.
        }
        return $left;
    }

    // The reply: how it ended, a command's exit code, the log, the names looked up, the numbers of
    // refused connections, the commands that it left running for good, and each mail.
    private function endTurn($ending, $code, $log, array $left)
    {
        $mails = $this->mails();
        $refused = implode(' ', $this->network->refused());
        if ($ending !== 'answered') {
            $this->servers->stop();
            if ($this->clock) {
                $this->processes->newClock($this->clock);
            }
        }
        $names = implode("\n", array_keys($this->network->lookups));
        return array_merge(array($ending, $code, $log, $names, $refused, implode("\0", $left)), $mails);
    }

    private static function size($path)
    {
        clearstatcache();
        return (int) filesize($path);
    }

    // A process, and all that descend from it.
    private static function killFamily($pid)
    {
        $every = array_filter((array) scandir('/proc'), 'is_numeric');
        $parents = array_map('Processes::parentOf', $every);
        $family = array($pid);
        for ($at = 0; $at < count($family); $at++) {
            foreach (array_keys($parents, $family[$at], true) as $key) {
                $family[] = (int) $every[$key];
            }
        }
        exec('kill -9 ' . implode(' ', $family) . ' 2>/dev/null');
    }

    // Two fields for each: the id of the process that sent it, or 0 for a server, and the mail.
    public function mails()
    {
        $servers = $this->servers->ids();
        $reply = array();
        foreach (array_filter(explode("\n", $this->processes->drain("$this->run/mails"))) as $line) {
            list($name, $sender) = explode(' ', $line);
            array_push($reply, in_array($sender, $servers) ? 0 : $sender, file_get_contents("$this->run/mail.$name"));
            unlink("$this->run/mail.$name");
        }
        return $reply;
    }

    // Whether it does, and whether it is a file.
    public function exists($path)
    {
        clearstatcache();
        return array((int) file_exists($path), (int) is_file($path));
    }

    // Sends the file as data frames.
    public function read($path)
    {
        $file = fopen($path, 'r');
        while ($file && ($data = (string) fread($file, Wire::CHUNK)) !== '') {
            $this->wire->send('D', 0, $data);
            while ($this->wire->isBackedUp()) {
                $this->wire->pump(1);
            }
        }
        return array((int) (bool) $file);
    }

    private function awaitBackground($seconds)
    {
        $deadline = microtime(true) + $seconds;
        do {
            $left = $this->background->running($this->servers->ids());
            $waits = ($left || $this->servers->areBusy()) && microtime(true) < $deadline;
            if ($waits) {
                $this->wire->pump(0.002);
            }
        } while ($waits);
        $this->background->giveUp($left);
        return $left;
    }

    private static function pairs(array $assignments)
    {
        $pairs = array();
        foreach ($assignments as $assignment) {
            list($name, $value) = explode('=', $assignment, 2);
            $pairs[$name] = $value;
        }
        return $pairs;
    }
}

$wire = new Wire();
$relay = new Relay($wire);
while (true) {
    $wire->pump(60);
    while ($command = array_shift($wire->commands)) {
        $reply = call_user_func_array(array($relay, array_shift($command)), $command);
        $wire->send('R', 0, Wire::fields($reply));
    }
}
