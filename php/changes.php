<?php
// Finds the files that have changed. changes.pl says where to look. Where it cannot run, every
// folder is looked through each time, which finds the same and takes longer.

class Changes
{
    private $wire;
    private $processes;
    private $roots;
    private $skipped;
    private $watcher;
    private $pipes = array();
    private $known = array();  // by folder and name: a file's stamp, or true for a folder
    private $found = array();

    public function __construct(Wire $wire, Network $network, Processes $processes)
    {
        $this->wire = $wire;
        $this->processes = $processes;
    }

    // Both are lists of folders, joined by NUL.
    public function begin($roots, $skipped)
    {
        $this->roots = explode("\0", $roots);
        $this->skipped = array_flip(explode("\0", $skipped));
        $words = array_merge(array(__DIR__ . '/changes.pl'), $this->roots, array('--'), array_keys($this->skipped));
        list($in, $out) = array(__DIR__ . '/run/changes.in', __DIR__ . '/run/changes.out');
        exec('mkfifo ' . self::quoted(array($in, $out)), $said, $code);
        if ($code === 0) {
            $this->pipes = array(fopen($in, 'r+'), fopen($out, 'r+'));
            $command = 'unset LD_PRELOAD; LC_ALL=C exec perl ' . self::quoted($words) . ' <' . self::quoted(array($in));
            $this->watcher = $this->processes->start($command, '/', $out, '/dev/null');
        }
        $this->lookAt($this->roots);
        $this->suspects();
        return array();
    }

    // Three fields for each file or link that may have changed: its path, its mode, which is 0 when
    // it is gone, and its size.
    public function take()
    {
        $fields = array();
        foreach ($this->lookAt($this->suspects()) as $path => $info) {
            array_push($fields, $path, $info ? $info['mode'] : 0, $info ? $info['size'] : 0);
        }
        return $fields;
    }

    // The content of each file, or the target of a link.
    public function contents()
    {
        $contents = array();
        foreach (func_get_args() as $path) {
            $contents[] = is_link($path) ? readlink($path) : file_get_contents($path);
        }
        return $contents;
    }

    public function digest($path)
    {
        return array(sha1_file($path));
    }

    private function suspects()
    {
        if ($this->watcher) {
            fwrite($this->pipes[0], "\n");
        }
        while ($this->watcher) {
            list($ready, $none) = array(array($this->pipes[1]), null);
            if (stream_select($ready, $none, $none, 0, 20000)) {
                $length = (int) fgets($this->pipes[1]);
                return $length ? explode("\0", substr(stream_get_contents($this->pipes[1], $length), 0, -1)) : array();
            }
            if ($this->processes->exitCode($this->watcher) !== null) {
                $this->watcher = null;
            }
        }
        return $this->roots;
    }

    private function lookAt(array $paths)
    {
        clearstatcache();
        $this->found = array();
        foreach ($paths as $path) {
            $slash = strrpos($path, '/');
            $this->look((string) substr($path, 0, $slash), substr($path, $slash + 1), true);
        }
        return $this->found;
    }

    // $isNamed says that the watcher saw something happen to this very path.
    private function look($folder, $name, $isNamed, $isGone = false)
    {
        $path = "$folder/$name";
        $info = $isGone || isset($this->skipped[$path]) ? false : lstat($path);
        $kind = $info ? $info['mode'] & 0170000 : 0;
        $was = isset($this->known[$folder][$name]) ? $this->known[$folder][$name] : null;
        $now = $kind === 0040000 ? true : null;
        if ($kind === 0100000 || $kind === 0120000) {
            // Times are in seconds, so a file that has just changed may change again unnoticed.
            $unsure = $info['mtime'] >= time() - 1 ? microtime() : '';
            $now = "$info[ino] $info[size] $info[mtime] $info[ctime] $unsure";
        }
        $this->known[$folder][$name] = $now;
        if (is_string($now) ? $isNamed || $now !== $was : is_string($was)) {
            $this->found[$path] = is_string($now) ? $info : null;
        }
        if ($now === true || $was === true) {
            $names = $now === true ? array_flip(array_filter((array) scandir($path), 'strlen')) : array();
            unset($names['.'], $names['..']);
            foreach ($names + (isset($this->known[$path]) ? $this->known[$path] : array()) as $inner => $unused) {
                $this->look($path, $inner, false, $now !== true);
            }
        }
        if ($now === null) {
            unset($this->known[$folder][$name], $this->known[$path]);
        }
    }

    // escapeshellarg() drops the bytes that are not letters in the locale.
    private static function quoted(array $words)
    {
        return "'" . implode("' '", str_replace("'", "'\\''", $words)) . "'";
    }
}
