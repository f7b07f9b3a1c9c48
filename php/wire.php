<?php
// The relay's sockets: frames to and from hopgate on stdin and stdout, and the connections that
// it carries. A frame is a type byte, a channel and a length (both 32 bits), and the payload.

class Wire
{
    const CHUNK = 262144;

    public $commands = array();
    private $streams = array();
    private $unsent = array();
    private $handlers = array();
    private $closing = array();
    private $channels = array();
    private $received = '';
    private $resting = 0;
    private $restsUntil = 0;

    public function __construct()
    {
        $this->watch(STDIN, array($this, 'fromHopgate'));
        $this->add(STDOUT);
    }

    public static function fields(array $fields)
    {
        $packed = '';
        foreach ($fields as $field) {
            $packed .= pack('N', strlen((string) $field)) . $field;
        }
        return $packed;
    }

    public function send($type, $channel, $payload)
    {
        $this->write(STDOUT, $type . pack('NN', $channel, strlen($payload)) . $payload);
    }

    // Calls $handler with each piece that arrives, and with '' at the end.
    public function watch($stream, $handler)
    {
        $this->add($stream);
        $this->handlers[(int) $stream] = function () use ($stream, $handler) {
            $data = (string) fread($stream, Wire::CHUNK);
            if ($data !== '' || feof($stream)) {
                call_user_func($handler, $data);
            }
        };
    }

    // Calls $handler when a listening socket has something waiting.
    public function listen($stream, $handler)
    {
        $this->streams[(int) $stream] = $stream;
        $this->handlers[(int) $stream] = $handler;
    }

    // Hands one of the app's outbound connections to hopgate.
    public function carry($stream, $address)
    {
        $channel = (int) $stream;
        $this->channels[$channel] = $stream;
        $this->send('O', $channel, $address);
        $this->watch($stream, function ($data) use ($stream, $channel) {
            $this->send($data === '' ? 'C' : 'D', $channel, $data);
            if ($data === '') {
                $this->close($stream);
            }
        });
    }

    public function write($stream, $data)
    {
        $id = (int) $stream;
        if (isset($this->streams[$id]) && $data !== '') {
            foreach (str_split($data, self::CHUNK) as $piece) {
                $this->unsent[$id][] = $piece;
            }
        }
    }

    public function closeWhenSent($stream)
    {
        if (empty($this->unsent[(int) $stream])) {
            $this->close($stream);
        } else {
            $this->closing[(int) $stream] = true;
        }
    }

    public function close($stream)
    {
        $id = (int) $stream;
        if (isset($this->streams[$id])) {
            unset($this->streams[$id], $this->unsent[$id], $this->handlers[$id]);
            unset($this->closing[$id], $this->channels[$id]);
            // Servers started since have inherited the socket, so closing alone would not end it.
            stream_socket_shutdown($stream, STREAM_SHUT_RDWR);
            fclose($stream);
        }
    }

    // Lets a millisecond of data gather on a stream, as each waking of the relay costs.
    public function rest($stream)
    {
        $this->resting = (int) $stream;
        $this->restsUntil = microtime(true) + 0.001;
    }

    public function isBackedUp()
    {
        return !empty($this->unsent[(int) STDOUT]) && count($this->unsent[(int) STDOUT]) > 16;
    }

    // Does what can be done within $seconds, and says whether there was anything.
    public function pump($seconds)
    {
        $readable = array_intersect_key($this->streams, $this->handlers);
        if ($this->isBackedUp()) {
            $readable = array(STDIN);
        }
        if ($this->resting && $seconds > 0 && ($left = $this->restsUntil - microtime(true)) > 0) {
            unset($readable[$this->resting]);
            $seconds = min($seconds, $left);
        }
        $writable = array_intersect_key($this->streams, array_filter($this->unsent));
        $none = null;
        $micros = (int) (max(0, $seconds) * 1e6);
        if (!stream_select($readable, $writable, $none, (int) ($micros / 1e6), $micros % 1000000)) {
            return false;
        }
        foreach ($writable as $stream) {
            $this->flush($stream);
        }
        foreach ($readable as $stream) {
            if (isset($this->handlers[(int) $stream])) {
                call_user_func($this->handlers[(int) $stream]);
            }
        }
        return true;
    }

    private function add($stream)
    {
        stream_set_blocking($stream, false);
        stream_set_read_buffer($stream, 0);
        stream_set_chunk_size($stream, self::CHUNK);
        $this->streams[(int) $stream] = $stream;
    }

    private function flush($stream)
    {
        $id = (int) $stream;
        $piece = array_shift($this->unsent[$id]);
        while ($this->unsent[$id] && strlen($piece) < self::CHUNK) {
            $piece .= array_shift($this->unsent[$id]);
        }
        $written = (int) fwrite($stream, $piece);
        if ($written === 0 && $stream !== STDOUT) {  // ready but refusing: the reader has left
            $this->unsent[$id] = array();
        } elseif ($written < strlen($piece)) {
            array_unshift($this->unsent[$id], substr($piece, $written));
        }
        if (isset($this->closing[$id])) {
            $this->closeWhenSent($stream);
        }
    }

    public function fromHopgate($data)
    {
        if ($data === '') {
            exit(0);
        }
        $this->received .= $data;
        while (strlen($this->received) >= 9) {
            $head = unpack('Nchannel/Nlength', substr($this->received, 1, 8));
            if (strlen($this->received) < 9 + $head['length']) {
                return;
            }
            $type = $this->received[0];
            $payload = (string) substr($this->received, 9, $head['length']);
            $this->received = (string) substr($this->received, 9 + $head['length']);
            if ($type === 'Q') {
                $this->commands[] = self::unpackFields($payload);
            } elseif (isset($this->channels[$head['channel']]) && $type === 'D') {
                $this->write($this->channels[$head['channel']], $payload);
            } elseif (isset($this->channels[$head['channel']])) {
                $this->closeWhenSent($this->channels[$head['channel']]);
            }
        }
    }

    private static function unpackFields($payload)
    {
        $fields = array();
        for ($at = 0; $at < strlen($payload); $at += 4 + $length) {
            list(, $length) = unpack('N', substr($payload, $at, 4));
            $fields[] = (string) substr($payload, $at + 4, $length);
        }
        return $fields;
    }
}
