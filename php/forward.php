<?php
// One connection of the app to a database.

abstract class Forward
{
    protected $database;
    protected $client;
    protected $server;
    protected $leavesTcp;  // the app uses TCP, and the server sees a socket
    private $wire;
    private $isQueued = array();

    public function __construct(Wire $wire, $client, DatabaseServer $database, $isTcp)
    {
        $this->wire = $wire;
        $this->database = $database;
        $this->client = $client;
        $this->leavesTcp = $isTcp && $database->address === '';
        if (!($this->server = $database->connect($isTcp))) {
            fclose($client);
            return;
        }
        $wire->watch($client, function ($data) {
            $data === '' ? $this->end($this->client, $this->server) : $this->fromClient($data);
        });
        $wire->watch($this->server, function ($data) {
            $data === '' ? $this->end($this->server, $this->client) : $this->fromServer($data);
        });
    }

    abstract protected function fromClient($data);

    protected function fromServer($data)
    {
        $this->send($this->client, $data);
    }

    // Every query passes here twice, so it does not wait for the wire's next round if it need not.
    protected function send($stream, $data)
    {
        if (!isset($this->isQueued[(int) $stream]) && is_resource($stream)) {
            $data = (string) substr($data, (int) fwrite($stream, $data));
        }
        if ($data !== '') {
            $this->isQueued[(int) $stream] = true;
            $this->wire->write($stream, $data);
        }
    }

    private function end($closed, $other)
    {
        $this->wire->close($closed);
        $this->wire->closeWhenSent($other);
    }
}

// Pins the clock and RAND(), before a connection's first statement in each step.
class MysqlForward extends Forward
{
    const COMPRESS = 0x20;
    const SSL = 0x800;
    const QUERY_ATTRIBUTES = 0x8000000;

    private $offered;
    private $flags;
    private $step = 0;
    private $head = '';  // the start of a packet, too short to tell what it is
    private $left = 0;  // of the client's current packet
    private $reply;  // to hopgate's own statement, while that is awaited
    private $isAhead = false;  // the server has counted a packet that the app did not send

    protected function fromClient($data)
    {
        if ($this->flags & (self::COMPRESS | self::SSL)) {
            return $this->send($this->server, $data);
        }
        $data = $this->head . $data;
        $this->head = $before = '';
        for ($at = $this->left; $at < strlen($data); $at += 4 + $size) {
            $head = substr($data, $at, 8);
            $size = self::size($head);
            if (strlen($head) < 4 + min($size, 4)) {
                $this->head = $head;
                $data = (string) substr($data, 0, $at);
                break;
            }
            if ($this->flags === null) {
                list(, $this->flags) = unpack('V', str_pad(substr($head, 4), 4, "\0"));
                $this->flags &= $this->offered;
                if ($this->flags & (self::COMPRESS | self::SSL)) {
                    break;
                }
            } elseif ($size && $head[3] === "\0" && ($before = $this->before($head[4])) !== '') {
                $data = substr_replace($data, $before, $at, 0);
                $at += strlen($before);
            }
        }
        $this->left = $at - strlen($data);
        $this->send($this->server, $data);
    }

    protected function fromServer($data)
    {
        if ($this->offered === null) {
            $fields = str_pad((string) substr($data, (int) strpos($data, "\0", 5) + 14, 7), 7, "\0");
            list(, $this->offered) = unpack('V', substr($fields, 0, 2) . substr($fields, 5));
        }
        if ($this->leavesTcp) {
            $data = $this->withoutPassword($data);
        }
        if ($this->reply !== null) {
            $this->reply .= $data;
            if (strlen($this->reply) < ($end = 4 + self::size($this->reply))) {
                return;
            }
            $data = (string) substr($this->reply, $end);
            $this->reply = null;
        }
        $this->send($this->client, $data);
    }

    // MySQL 8 wants the password in clear on a socket, where the app would encrypt it for TCP. This
    // server takes any, so it gets one from here, and the app is told that none is needed.
    private function withoutPassword($data)
    {
        if ($this->isAhead && strlen($data) >= 4) {
            $this->isAhead = false;
            $data[3] = chr(ord($data[3]) - 1);
        } elseif (preg_match('/^\x02\0\0.\x01\x04\z/s', $data)) {
            $this->isAhead = true;
            $this->send($this->server, "\2\0\0" . chr(ord($data[3]) + 1) . "x\0");
            $data[5] = "\3";
        }
        return $data;
    }

    // The packet that must go before this command, if any.
    private function before($command)
    {
        if ($command === "\x11" || $command === "\x1f") {  // these reset the session
            $this->step = 0;
        }
        $runsSql = $command === "\x03" || $command === "\x16" || $command === "\x17";
        if (!$runsSql || $this->step === $this->database->step || !$this->database->time) {
            return '';
        }
        $this->step = $this->database->step;
        $time = $this->database->time;
        list(, $one, $other) = unpack('N2', md5("$time " . $this->database->seeded++, true));
        $seeds = 'rand_seed1 = ' . ($one >> 3) . ', rand_seed2 = ' . ($other >> 3);
        $this->reply = '';
        $payload = "\x03" . ($this->flags & self::QUERY_ATTRIBUTES ? "\0\1" : '') . "SET timestamp = $time, $seeds";
        return pack('V', strlen($payload)) . $payload;
    }

    private static function size($packet)
    {
        list(, $size) = unpack('V', str_pad(substr($packet, 0, 3), 4, "\0"));
        return $size;
    }
}

// Reads who the app signs in as. The server declines encryption on its socket, so it can.
class PostgresForward extends Forward
{
    private $first = '';  // null once the app has said who it is

    protected function fromClient($data)
    {
        if ($this->first !== null) {
            $this->first .= $data;
            list(, $size, $version) = unpack('N2', str_pad($this->first, 8, "\xff"));
            if (strlen($this->first) < 8 || strlen($this->first) < min($size, 10000)) {
                return;
            }
            $data = $this->first;
            $this->first = $version >> 16 === 3 ? null : '';
            if (preg_match('/^.{8}(?:[^\0]+\0[^\0]*\0)*?user\0([^\0]+)/s', $data, $found)) {
                $this->database->admit($found[1]);
            }
        }
        $this->send($this->server, $data);
    }
}
