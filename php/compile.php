<?php
// Finds the files that do not compile, among those listed (NUL-separated) in the first argument.
// Prints the path, the line and the message of each, NUL-separated. Exits with 1 if a file could
// not be checked. Warnings are printed in the same way, with their level after the line.
// `php -l` costs a process a file, so a child compiles them in bulk, and `php -l` judges only the
// file at which a child stopped.

// Hands source to `include`, and throws when PHP closes it: after compiling, before running.
class HopgateSource
{
    // Compiled classes are never freed, so a child ends at this size and the next one goes on.
    const MOST_MEMORY = 100000000;

    public static $source;
    public $context;
    private $offset = 0;

    public static function compile($source, $name)
    {
        self::$source = $source;
        try {
            require "hopgate://$name";
        } catch (UnderflowException $compiled) {
            return;
        }
        exit;
    }

    // Declaring a name twice would stop the child, so names that earlier files took get a suffix.
    public static function withFreeNames($source, $suffix)
    {
        $space = preg_match('/\bnamespace\s+([\w\\\\]+)\s*[;{]/i', $source, $found) ? "$found[1]\\" : '';
        preg_match_all('/\b(function|class|interface|trait|enum)[\s&]+(\w+)/i', $source, $found);
        $taken = array();
        foreach ($found[2] as $at => $name) {
            if (self::isTaken(strtolower($found[1][$at]), $space . $name)) {
                $taken[] = $name;
            }
        }
        if (!$taken) {
            return $source;
        }
        $before = '\b(?:function|class|interface|trait|enum|extends|implements)[\s&]+';
        $renamed = preg_replace("/$before(?:" . implode('|', $taken) . ')\b/i', "\$0_$suffix", $source);
        return $renamed === null ? $source : $renamed;
    }

    // A clash with one of PHP's own names is a real fault, so those do not count.
    private static function isTaken($kind, $name)
    {
        if ($kind === 'function') {
            $known = function_exists($name) ? new ReflectionFunction($name) : null;
        } else {
            $exists = class_exists($name, false) || interface_exists($name, false) || trait_exists($name, false);
            $known = $exists ? new ReflectionClass($name) : null;
        }
        return $known && $known->isUserDefined();
    }

    public function stream_open()
    {
        return true;
    }

    public function stream_stat()
    {
        return array('size' => strlen(self::$source));
    }

    public function stream_set_option()
    {
        return false;
    }

    public function stream_read($count)
    {
        $piece = (string) substr(self::$source, $this->offset, $count);
        $this->offset += strlen($piece);
        return $piece;
    }

    public function stream_eof()
    {
        return $this->offset >= strlen(self::$source);
    }

    public function stream_close()
    {
        throw new UnderflowException();
    }
}

class HopgateLint
{
    // escapeshellarg() drops the bytes that are not letters in the locale.
    public static function quoted($word)
    {
        return "'" . str_replace("'", "'\\''", $word) . "'";
    }

    // Prints what `php -l` finds. False if it came to no verdict.
    public static function judge($php, $path)
    {
        $file = $path[0] === '/' ? $path : getcwd() . '/' . $path;
        $file = is_readable($file) ? realpath($file) : false;
        if (!$file) {
            return false;
        }
        exec("$php -d display_errors=1 -l " . self::quoted($file) . ' 2>&1', $lines, $code);
        $said = str_replace($file, 'this file', implode("\n", $lines));
        if ($code && preg_match('/^(?:Parse|Fatal) error: +(.*) in .*? on line (\d+)$/ms', $said, $error)) {
            echo "$path\0$error[2]\0" . str_replace("\0", '', $error[1]) . "\0";
        } elseif ($code > 128) {
            echo "$path\0" . "1\0PHP crashes when it compiles this file\0";
        } elseif ($code) {
            return false;
        }
        return true;
    }
}

$paths = array_values(array_filter(explode("\0", file_get_contents($argv[1])), 'strlen'));

// The child. Its last line starts with the number of the file that it stopped at, or with "next".
if (isset($argv[2])) {
    stream_wrapper_register('hopgate', 'HopgateSource');
    // A PHP that would run what it compiles ends here, before it sees the app's code.
    HopgateSource::compile('<?php exit;', 'trial');
    set_error_handler(function ($level, $message, $file, $line) {
        if (preg_match('~^hopgate://(\d+)$~', $file, $number)) {
            echo "$number[1] $line ", $level === E_DEPRECATED ? 'deprecated' : 'warning', ' ', strtr($message, "\0\n", '  '), "\n";
        }
    });
    for ($at = (int) $argv[2]; $at < count($paths) && memory_get_usage() < HopgateSource::MOST_MEMORY; $at++) {
        echo "$at\n";
        $source = file_get_contents($paths[$at][0] === '/' ? $paths[$at] : "./$paths[$at]");
        if ($source === false) {
            exit;
        }
        HopgateSource::compile(HopgateSource::withFreeNames($source, $at), $at);
    }
    echo "next $at\n";
    exit;
}

$php = HopgateLint::quoted(PHP_BINARY) . ' -d auto_prepend_file= -d auto_append_file= -d log_errors=0'
    . ' -d html_errors=0 -d error_prepend_string= -d error_append_string= -d error_reporting=-1'
    . ' -d opcache.enable_cli=0 -d memory_limit=-1';
$bulk = "$php -d display_errors=0 " . HopgateLint::quoted(__FILE__) . ' ' . HopgateLint::quoted($argv[1]);
$allChecked = true;
$at = 0;
while ($at < count($paths)) {
    $lines = array();
    $last = (string) exec("$bulk $at 2>/dev/null", $lines);
    foreach (preg_grep('/^\d+ \d+ \w+ /', $lines) as $line) {
        $warning = explode(' ', $line, 4);
        echo $paths[$warning[0]], "\0$warning[1] $warning[2]\0$warning[3]\0";
    }
    if (preg_match('/^next (\d+)$/', $last, $next) && $next[1] > $at) {
        $at = (int) $next[1];
    } else {
        $at = max($at, (int) $last);
        $allChecked = HopgateLint::judge($php, $paths[$at++]) && $allChecked;
    }
}
exit($allChecked ? 0 : 1);
