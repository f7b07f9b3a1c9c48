<?php
// Leads the app's database connections to the servers' own sockets, and is hopgate's way to them.

require __DIR__ . '/forward.php';

class Forwards
{
    private $wire;
    private $network;
    private $servers = array();  // by socket
    private $own = array();

    public function __construct(Wire $wire, Network $network)
    {
        $this->wire = $wire;
        $this->network = $network;
    }

    // With an $address, the app's TCP connections go there. The other arguments are the addresses
    // and the paths at which the app may look for the server.
    public function open($kind, $socket, $address, $superuser, $clockFile)
    {
        $server = $kind === 'mysql' ? new MysqlServer() : new PostgresServer($superuser, $clockFile);
        $server->socket = $socket;
        $server->address = $address;
        $this->servers[$socket] = $server;
        $path = dirname($socket) . '.sock';
        if (!($listener = stream_socket_server("unix://$path"))) {
            return array(0);
        }
        chmod($path, 0777);
        $this->wire->listen($listener, function () use ($listener, $server) {
            if ($client = stream_socket_accept($listener, 0)) {
                $server->forward($this->wire, $client, false);
            }
        });
        foreach (array_slice(func_get_args(), 5) as $place) {
            if ($place[0] === '/') {
                mkdir(dirname($place), 0755, true);
                symlink($path, $place);
                continue;
            }
            $this->network->accept($place, function ($client) use ($server, $place) {
                if (strpos($place, '127.0.0.2:') === 0) {  // where every other name leads
                    array_pop($this->network->lookups);  // it led here, and so is no failed call
                }
                $server->forward($this->wire, $client, true);
            });
        }
        return array(1);
    }

    public function isReady($socket)
    {
        return array((int) $this->servers[$socket]->isReady());
    }

    public function setClock($time)
    {
        foreach ($this->servers as $server) {
            $server->setClock((int) $time);
        }
        return array();
    }

    // One of hopgate's own connections. The reply is its number.
    public function connect($socket)
    {
        $this->own[] = $stream = $this->servers[$socket]->connect();
        if ($stream) {
            stream_set_read_buffer($stream, 0);
            stream_set_chunk_size($stream, Wire::CHUNK);
        }
        return array(count($this->own) - 1);
    }

    // Sends the data, and replies with the next that the server says. That is nothing at the end.
    public function talk($number, $data)
    {
        $stream = $this->own[$number];
        if (!$stream || ($data !== '' && !fwrite($stream, $data))) {
            return array('');
        }
        return array((string) fread($stream, Wire::CHUNK));
    }

    // A file's size, and some of what it holds from that byte on.
    public function tail($path, $from, $most)
    {
        clearstatcache();
        $size = (int) filesize($path);
        $length = min($size - $from, (int) $most);
        return array($size, $length > 0 ? file_get_contents($path, false, null, (int) $from, $length) : '');
    }
}

abstract class DatabaseServer
{
    public $socket;
    public $address;
    public $time = 0;
    public $step = 0;  // counts on, also when the time goes back
    public $seeded = 0;  // connections, in this step

    public function connect($isTcp = false)
    {
        $place = $isTcp && $this->address !== '' ? "tcp://$this->address" : "unix://$this->socket";
        $options = stream_context_create(array('socket' => array('tcp_nodelay' => true)));
        if ($stream = stream_socket_client($place, $code, $why, 5, STREAM_CLIENT_CONNECT, $options)) {
            stream_set_timeout($stream, 100);
        }
        return $stream;
    }

    public function setClock($time)
    {
        $this->time = $time;
        $this->step++;
        $this->seeded = 0;
    }
}

class MysqlServer extends DatabaseServer
{
    public function forward(Wire $wire, $client, $isTcp)
    {
        new MysqlForward($wire, $client, $this, $isTcp);
    }

    public function isReady()
    {
        $stream = $this->connect();
        return $stream && substr((string) fread($stream, 5), 4) === "\x0a";  // its greeting
    }
}

class PostgresServer extends DatabaseServer
{
    private $superuser;
    private $clockFile;
    private $users = array();

    public function __construct($superuser, $clockFile)
    {
        $this->superuser = $superuser;
        $this->clockFile = $clockFile;
    }

    public function forward(Wire $wire, $client, $isTcp)
    {
        new PostgresForward($wire, $client, $this, $isTcp);
    }

    public function isReady()
    {
        return strpos($this->run(''), "Z\0\0\0\5") !== false;  // "ready for a query"
    }

    // The server may read the file at any moment, and must never find half of it.
    public function setClock($time)
    {
        file_put_contents("$this->clockFile.next", "$time\n");
        rename("$this->clockFile.next", $this->clockFile);
    }

    // The server trusts every user, but only one that exists.
    public function admit($user)
    {
        if ($user !== $this->superuser && !isset($this->users[$user])) {
            $this->users[$user] = true;
            $this->run('CREATE ROLE "' . str_replace('"', '""', $user) . '" SUPERUSER LOGIN');
        }
    }

    private function run($sql)
    {
        if (!($stream = $this->connect())) {
            return '';
        }
        $hello = pack('nn', 3, 0) . "user\0$this->superuser\0database\0postgres\0\0";
        $query = 'Q' . pack('N', strlen($sql) + 5) . "$sql\0";
        fwrite($stream, pack('N', strlen($hello) + 4) . $hello . $query . 'X' . pack('N', 4));
        return (string) stream_get_contents($stream);
    }
}
