<?php
// Finds the files that have changed, and puts them back. changes.pl says where to look. Where it cannot run, every
// folder is looked through each time, which finds the same and takes longer.

class Changes
{
    private $wire;
    private $processes;
    private $roots;
    private $skipped;
    private $watcher;
    private $pipes = array();
    private $known = array();  // stamps, by folder and path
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
        $this->lookAt($this->everywhere());
        $this->suspects();
        return array();
    }

    // Four fields for each path that may have changed: the path, its mode, which is 0 when it is
    // gone, its size and its mtime. What the last step wrote gets $mtime, unless that is empty.
    public function take($mtime)
    {
        $found = $this->lookAt($this->suspects());
        $began = $found ? filemtime(__DIR__ . '/run/now') : 0;
        $pinned = array();
        foreach ($mtime === '' ? array() : array_filter($found) as $path => $info) {
            $isLink = ($info['mode'] & 0170000) === 0120000;
            if (!$isLink && $info['mtime'] >= $began && $info['mtime'] <= time() && touch($path, (int) $mtime)) {
                $pinned[] = $path;
            }
        }
        $fields = array();
        foreach ($this->after($pinned) + $found as $path => $info) {
            array_push($fields, $path, $info ? $info['mode'] : 0, $info ? $info['size'] : 0, $info ? $info['mtime'] : 0);
        }
        return $fields;
    }

    // Four fields for each path: the path, its mode or 0, its mtime, and its content or its target.
    // The reply is whether all went well.
    public function restore()
    {
        clearstatcache(true);
        $isDone = true;
        $paths = array();
        foreach (array_chunk(func_get_args(), 4) as $fields) {
            list($path, $mode, $mtime, $content) = $fields;
            $isDone = $this->put($path, (int) $mode, (int) $mtime, $content) && $isDone;
            $this->processes->skip($paths[] = $path, strlen($content));
        }
        $this->after($paths);
        return array((int) $isDone);
    }

    private function put($path, $mode, $mtime, $content)
    {
        $kind = $mode & 0170000;
        clearstatcache();
        $info = lstat($path);
        $was = $info ? $info['mode'] & 0170000 : 0;
        $staysInPlace = $was === $kind && ($kind === 0040000 || ($kind === 0100000 && $info['nlink'] === 1 && is_writable($path)));
        if ($was && !$staysInPlace && !($was === 0040000 ? rmdir($path) : unlink($path))) {
            return false;
        }
        if ($kind === 0 || $kind === 0120000) {
            return $kind === 0 || symlink($content, $path);
        }
        $isMade = $kind === 0040000 ? $was === $kind || mkdir($path) : self::fill($path, $content);
        return $isMade && (in_array($path, $this->roots) || chmod($path, $mode & 07777)) && touch($path, $mtime);
    }

    // ext4 would write a file out to the disk if it were emptied first.
    private static function fill($path, $content)
    {
        $file = fopen($path, 'c');
        return $file && fwrite($file, $content) === strlen($content) && ftruncate($file, strlen($content));
    }

    // Has opcache compile these files again.
    public function rewritten()
    {
        file_put_contents(__DIR__ . '/run/rewritten', implode("\0", func_get_args()) . "\0", FILE_APPEND);
        return array();
    }

    // Looks again once the relay itself has changed these, so that no step is blamed for it.
    private function after(array $paths)
    {
        if (!$paths) {
            return array();
        }
        call_user_func_array(array($this, 'rewritten'), $paths);
        return $this->lookAt($this->suspects());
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
        return $this->everywhere();
    }

    private function everywhere()
    {
        return explode("\0", implode("/\0", $this->roots) . '/');
    }

    private function lookAt(array $paths)
    {
        clearstatcache();
        $this->found = $folders = array();
        foreach ($paths as $named) {
            $path = rtrim($named, '/');
            $this->look($path, $path === $named, $path !== $named);
            $folders[self::folderOf($path)] = true;
        }
        foreach (array_keys(array_intersect_key($folders, $this->known)) as $folder) {
            isset($this->known[self::folderOf($folder)][$folder]) && $this->look($folder, false, false);
        }
        return $this->found;
    }

    // $isNamed says that the watcher saw something happen to this very path.
    private function look($path, $isNamed, $isDeep, $isGone = false)
    {
        $folder = self::folderOf($path);
        $info = $isGone || isset($this->skipped[$path]) ? false : lstat($path);
        $kind = $info ? $info['mode'] & 0170000 : 0;
        $was = isset($this->known[$folder][$path]) ? $this->known[$folder][$path] : null;
        $now = $kind === 0040000 ? "folder $info[mode] $info[mtime]" : null;
        if ($kind === 0100000 || $kind === 0120000) {
            // Times are in seconds, so a file that has just changed may change again unnoticed.
            $unsure = $info['mtime'] >= time() - 1 ? microtime() : '';
            $now = "$info[ino] $info[size] $info[mtime] $info[ctime] $unsure";
        }
        $this->known[$folder][$path] = $now;
        if ($now !== $was || ($isNamed && $now !== null)) {
            $this->found[$path] = $now === null ? null : $info;
        }
        $wasFolder = strpos((string) $was, 'folder') === 0;
        if ($kind === 0040000 ? $isDeep || !$wasFolder : $wasFolder) {
            $inside = isset($this->known[$path]) ? $this->known[$path] : array();
            foreach ($kind === 0040000 ? array_filter((array) scandir($path), 'strlen') : array() as $name) {
                $inside["$path/$name"] = null;
            }
            unset($inside["$path/."], $inside["$path/.."]);
            foreach (array_keys($inside) as $inner) {
                $this->look($inner, false, true, $kind !== 0040000);
            }
        }
        if ($now === null) {
            unset($this->known[$folder][$path], $this->known[$path]);
        }
    }

    private static function folderOf($path)
    {
        return (string) substr($path, 0, (int) strrpos($path, '/'));
    }

    // escapeshellarg() drops the bytes that are not letters in the locale.
    private static function quoted(array $words)
    {
        return "'" . implode("' '", str_replace("'", "'\\''", $words)) . "'";
    }
}
