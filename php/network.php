<?php
// The world as the app sees it: every name resolves to this sandbox, where the relay listens.

class Network
{
    public $lookups = array();
    private static $ownFailures = 0;
    private $wire;
    private $lastName = '';
    private $isCutOff = false;
    private $counted = array(0, 0);

    public function __construct(Wire $wire)
    {
        $this->wire = $wire;
    }

    // False when a port below 1024 cannot be had.
    public function answerNames()
    {
        $socket = stream_socket_server('udp://127.0.0.1:53', $code, $why, STREAM_SERVER_BIND);
        $this->isCutOff = true;
        if (!$socket) {
            return false;
        }
        $this->wire->listen($socket, function () use ($socket) {
            $query = (string) stream_socket_recvfrom($socket, 1500, 0, $peer);
            $labels = array();
            for ($at = 12; $at < strlen($query) && $query[$at] !== "\0"; $at += ord($query[$at]) + 1) {
                $labels[] = substr($query, $at + 1, ord($query[$at]));
            }
            $name = strtolower(implode('.', $labels));
            $wantsAddress = substr($query, $at + 1, 2) === "\0\1";
            $reply = substr($query, 0, 2) . pack('n5', 0x8580, 1, (int) $wantsAddress, 0, 0);
            $reply .= substr($query, 12, $at + 5 - 12);
            if ($wantsAddress) {
                $this->lookups[$name] = true;
                $this->lastName = $name;
                $reply .= pack('nnnNnC4', 0xC00C, 1, 1, 0, 4, 127, 0, 0, 2);
            }
            stream_socket_sendto($socket, $reply, 0, $peer);
        });
        return true;
    }

    // HOST:PORT, as far as can be told what the app called the address.
    public function asNamed($address)
    {
        return (strpos($address, '127.0.0.2:') === 0 ? $this->lastName : 'localhost') . strrchr($address, ':');
    }

    public function startCounting()
    {
        $this->lookups = array();
        $this->counted = $this->failures();
    }

    // Since then: the connections to a closed port, and those to an address with no route.
    public function refused()
    {
        list($closed, $unrouted) = $this->failures();
        return array($closed - $this->counted[0], $unrouted - $this->counted[1]);
    }

    // The kernel counts them for the sandbox, whatever made them. It keeps no addresses.
    private function failures()
    {
        if (!$this->isCutOff) {
            return array(0, 0);
        }
        $counters = file_get_contents('/proc/net/snmp') . file_get_contents('/proc/net/snmp6');
        $found = array();
        foreach (array('Tcp:(?: [-\d]+){6}', 'Ip:(?: \d+){11}', 'Ip6OutNoRoutes') as $before) {
            $found[] = preg_match("/^$before\\s+(\\d+)/m", $counters, $match) ? (int) $match[1] : 0;
        }
        return array($found[0] - self::$ownFailures, $found[1] + $found[2]);
    }

    // Calls $handler with each connection to the address. False when it is taken.
    public function accept($address, $handler)
    {
        $isOurs = $this->acceptOn($address, $handler);
        if ($isOurs && strpos($address, '127.0.0.1:') === 0) {
            // Some releases of curl try this first for localhost, which would count as refused.
            $this->acceptOn('[::1]' . strrchr($address, ':'), $handler);
        }
        return $isOurs;
    }

    private function acceptOn($address, $handler)
    {
        $options = stream_context_create(array('socket' => array('backlog' => 512, 'tcp_nodelay' => true)));
        $flags = STREAM_SERVER_BIND | STREAM_SERVER_LISTEN;
        $server = stream_socket_server("tcp://$address", $code, $why, $flags, $options);
        if (!$server) {
            return false;
        }
        $this->wire->listen($server, function () use ($server, $handler) {
            if ($client = stream_socket_accept($server, 0)) {
                call_user_func($handler, $client);
            }
        });
        return true;
    }

    public static function connect($address)
    {
        $socket = stream_socket_client("tcp://$address", $code, $why, 1);
        self::$ownFailures += (int) !$socket;
        return $socket;
    }

    public static function freePort()
    {
        $socket = stream_socket_server('tcp://127.0.0.1:0');
        $port = substr(strrchr(stream_socket_get_name($socket, false), ':'), 1);
        fclose($socket);
        return $port;
    }
}
