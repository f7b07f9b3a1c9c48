<?php
// A server takes one request at a time, so the app's own address belongs to the relay, which gives
// each call of the app to itself a server of its own.

class Servers
{
    const MOST = 8;

    private $wire;
    private $processes;
    private $command;
    private $folder;
    private $log;
    private $transport;
    private $running = array();  // by port
    private $busy = array();

    // PORT in $command is replaced.
    public function __construct(Wire $wire, Processes $processes, $command, $folder, $log)
    {
        $this->wire = $wire;
        $this->processes = $processes;
        $this->command = $command;
        $this->folder = $folder;
        $this->log = $log;
        $config = require __DIR__ . '/config.php';
        $this->transport = $config['transport'];
        $network = new Network($wire);
        foreach ($config['addresses'] as $address) {
            $network->accept($address, array($this, 'callSelf'));
        }
    }

    public function ids()
    {
        return array_map(array($this->processes, 'id'), $this->running);
    }

    public function areBusy()
    {
        return (bool) $this->busy;
    }

    public function hasDied($port)
    {
        return $this->processes->exitCode($this->running[$port]) !== null;
    }

    // Its first byte tells whether the app speaks TLS.
    public function callSelf($client)
    {
        $this->wire->listen($client, function () use ($client) {
            $first = (string) stream_socket_recvfrom($client, 1, STREAM_PEEK);
            if ($first === '' || ($first === "\x16" && !self::endTls($client)) || !$this->pass($client)) {
                $this->wire->close($client);
            }
        });
    }

    private static function endTls($client)
    {
        stream_context_set_option($client, 'ssl', 'local_cert', __DIR__ . '/own.pem');
        stream_context_set_option($client, 'ssl', 'verify_peer', false);
        stream_set_timeout($client, 10);
        return stream_socket_enable_crypto($client, true, self::tls('SERVER'));
    }

    // Version 1.2, as 1.3 sends more after its handshake, which a caller that does not wait for the
    // answer never reads. Its connection would be reset, and the call lost.
    private static function tls($side)
    {
        $method = "STREAM_CRYPTO_METHOD_TLSv1_2_$side";
        return constant(defined($method) ? $method : "STREAM_CRYPTO_METHOD_SSLv23_$side");
    }

    private function connect($port)
    {
        $options = array('ssl' => array('verify_peer' => false, 'verify_peer_name' => false, 'SNI_enabled' => false));
        $options['socket'] = array('tcp_nodelay' => true);
        $context = stream_context_create($options);
        $server = stream_socket_client("tcp://127.0.0.1:$port", $code, $why, 20, STREAM_CLIENT_CONNECT, $context);
        $isOpen = $server && ($this->transport === 'tcp' || stream_socket_enable_crypto($server, true, self::tls('CLIENT')));
        return $isOpen ? $server : null;
    }

    private function pass($client)
    {
        $port = $this->idle();
        if ($port === null || !($server = $this->connect($port))) {
            return false;
        }
        $this->busy[$port] = $server;
        $sent = false;
        $this->wire->watch($client, function ($data) use ($client, $server, $port, &$sent) {
            $this->wire->write($server, $data);
            if ($data === '') {
                $this->wire->close($client);
                if (!$sent) {
                    $this->release($port);
                }
            }
            $sent = true;
        });
        $this->wire->watch($server, function ($data) use ($client, $port) {
            $this->wire->write($client, $data);
            if ($data === '') {
                $this->wire->closeWhenSent($client);
                $this->release($port);
            }
        });
        return true;
    }

    // Sends the answer as data frames, and says how it ended.
    public function exchange($port, $message, $seconds, $limit)
    {
        if (!($server = $this->connect($port))) {
            return 'died';
        }
        $this->busy[$port] = $server;
        // PHP sends each echo by itself. Waking, or a frame, for each would be slow.
        $size = $pieces = 0;
        $held = '';
        $this->wire->watch($server, function ($data) use ($server, $port, &$size, &$pieces, &$held) {
            if (++$pieces > 8 && strlen($data) < 16384) {
                $this->wire->rest($server);
            }
            $size += strlen($data);
            $held .= $data;
            if ($data === '' || strlen($held) >= Wire::CHUNK) {
                $this->wire->send('D', 0, $held);
                $held = '';
            }
            if ($data === '') {
                $this->release($port);
            }
        });
        $this->wire->write($server, $message);
        $deadline = microtime(true) + $seconds;
        while ($size <= $limit && microtime(true) < $deadline) {
            if (!$this->wire->pump($this->busy ? min(1, $deadline - microtime(true)) : 0) && !$this->busy) {
                // Apache answers some requests without PHP. The relay need not wait for a crash then.
                if ($this->processes->drain(__DIR__ . '/run/served') !== '') {
                    file_put_contents($this->log, "\n\0hopgate\0\n", FILE_APPEND);
                }
                return 'answered';
            }
        }
        return $size > $limit ? 'oversize' : 'timeout';
    }

    private function release($port)
    {
        if (isset($this->busy[$port])) {
            $this->wire->close($this->busy[$port]);
            unset($this->busy[$port]);
        }
    }

    // The port of a server with nothing to do, or null when none will start.
    public function idle()
    {
        foreach (array_diff_key($this->running, $this->busy) as $port => $process) {
            return $port;
        }
        if (count($this->running) >= self::MOST) {
            return null;
        }
        $port = (int) Network::freePort();
        $command = str_replace(':PORT ', ":$port ", $this->command);
        $process = $this->processes->start($command, $this->folder, $this->log, $this->log);
        $deadline = microtime(true) + 20;
        while ($this->processes->exitCode($process) === null && microtime(true) < $deadline) {
            if (Network::connect("127.0.0.1:$port")) {
                $this->running[$port] = $process;
                return $port;
            }
            usleep(2000);
        }
        return null;
    }

    public function stop($keep = 0)
    {
        foreach (array_slice($this->running, $keep, null, true) as $port => $process) {
            proc_terminate($process, 9);
            $this->release($port);
            unset($this->running[$port]);
        }
    }
}
