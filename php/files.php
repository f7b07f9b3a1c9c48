<?php
// The relay's commands on whole folders.

class Files
{
    // Seven fields for each entry below the folders: path, mode, size, mtime, whether it may have
    // changed since that time, its inode, and a link's target or a changed file's hash.
    public function walk($since, $everything, $skipped)
    {
        clearstatcache();
        $skipped = array_flip(explode("\0", $skipped));
        $folders = array_slice(func_get_args(), 3);
        $fields = array();
        while (($folder = array_pop($folders)) !== null) {
            foreach (array_diff((array) scandir($folder), array('.', '..', false)) as $name) {
                $path = "$folder/$name";
                if (isset($skipped[$path]) || !($info = lstat($path))) {
                    continue;
                }
                $kind = $info['mode'] & 0170000;
                $recent = $info[$everything ? 'ctime' : 'mtime'] >= $since;
                $content = '';
                if ($kind === 0040000) {
                    $folders[] = $path;
                } elseif ($kind === 0120000) {
                    $content = readlink($path);
                } elseif ($kind === 0100000 && $recent) {
                    $content = sha1_file($path, true);
                }
                if ($everything || ($recent && $kind !== 0120000)) {
                    $isPlain = $info['uid'] + $info['gid'] === 0 && ($kind === 0040000 || $info['nlink'] === 1);
                    array_push($fields, $path, $info['mode'], $info['size'], $info['mtime']);
                    array_push($fields, (int) $recent, $isPlain ? $info['ino'] : 0, $content);
                }
            }
        }
        return $fields;
    }

    public function touch($time)
    {
        foreach (array_slice(func_get_args(), 1) as $path) {
            touch($path, (int) $time);
        }
        return array();
    }

    // A folder must come after what it holds.
    public function remove()
    {
        foreach (func_get_args() as $path) {
            unlink($path) || rmdir($path);
        }
        return array();
    }

    // Many file systems list a folder in the order it was filled, and readdir() must not differ.
    public function refill()
    {
        foreach (func_get_args() as $folder) {
            $names = array_diff((array) scandir($folder), array('.', '..', false));
            $aside = "$folder/" . uniqid('.');
            foreach ($names as $name) {
                rename("$folder/$name", $aside) && rename($aside, "$folder/$name");
            }
        }
        return array();
    }
}
