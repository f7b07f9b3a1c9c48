<?php
// The world as the app sees it: every name resolves to this sandbox, where the relay listens.

class Network
{
    public $lookups = array();
    private $wire;

    public function __construct(Wire $wire)
    {
        $this->wire = $wire;
    }

    // False when a port below 1024 cannot be had.
    public function answerNames()
    {
        $socket = stream_socket_server('udp://127.0.0.1:53', $code, $why, STREAM_SERVER_BIND);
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
                $reply .= pack('nnnNnC4', 0xC00C, 1, 1, 0, 4, 127, 0, 0, 2);
            }
            stream_socket_sendto($socket, $reply, 0, $peer);
        });
        return true;
    }

    // Calls $handler with each connection to the address. False when it is taken.
    public function accept($address, $handler)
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
        return stream_socket_client("tcp://$address", $code, $why, 1);
    }

    public static function freePort()
    {
        $socket = stream_socket_server('tcp://127.0.0.1:0');
        $port = substr(strrchr(stream_socket_get_name($socket, false), ':'), 1);
        fclose($socket);
        return $port;
    }
}
