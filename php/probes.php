<?php
// What the probes in a copy of the app's source call (pipeline/code/probing.py). It tells hopgate
// which of them ran, and every error, whatever the app does to hide it.

class Hopgate
{
    const MOST_ERRORS = 5000;
    const MOST_AT_A_LINE = 20;

    public static $ran = array();  // by the id of a probe
    public static $tell;
    public static $handling = 0;  // how many of the app's error handlers are running
    private static $levels = -1;
    private static $told = array();
    private static $count = 0;

    public static function start($isTraced)
    {
        self::$tell = require __DIR__ . '/tell.php';
        self::$ran = $isTraced ? new HopgateTrace(array(), true) : array();
        set_error_handler(new HopgateHandler(null, 0, null));
        // Destructors and session handlers run after all shutdown functions, so from the first of
        // those on, each new probe is told at once.
        register_shutdown_function(function () use ($isTraced) {
            $trace = $isTraced ? Hopgate::$ran : new HopgateTrace(Hopgate::$ran, false);
            Hopgate::$ran = $trace;
            $trace->tellAtOnce();
        });
    }

    public static function note($level, $file, $line, $message)
    {
        $place = "$file:$line";
        $isFull = isset(self::$told[$place]) && count(self::$told[$place]) >= self::MOST_AT_A_LINE;
        if (!$isFull && !isset(self::$told[$place][$message]) && self::$count++ < self::MOST_ERRORS) {
            self::$told[$place][$message] = true;
            call_user_func(self::$tell, array('raised', $level, $file, $line, $message));
        }
    }

    public static function caught($thrown)
    {
        $message = get_class($thrown) . ': ' . $thrown->getMessage();
        self::note('caught', $thrown->getFile(), $thrown->getLine(), $message);
    }

    // Stands around the second argument of set_error_handler().
    public static function levels($levels)
    {
        return self::$levels = $levels;
    }

    // Stands around set_error_handler(), and puts ours in front of the handler that was just set.
    public static function handlerSet($previous)
    {
        $levels = self::$levels;
        self::$levels = -1;
        $handler = set_error_handler('is_int');
        restore_error_handler();
        if (!$handler instanceof HopgateHandler) {
            restore_error_handler();
            $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 2);
            $class = isset($frames[1]['class']) ? $frames[1]['class'] : null;
            set_error_handler(new HopgateHandler($handler, $levels, $class));
        }
        return $previous instanceof HopgateHandler ? $previous->handler : $previous;
    }

    // Stands around restore_error_handler(), which may have taken ours away.
    public static function handlerRestored($result)
    {
        if (!self::$handling && set_error_handler(new HopgateHandler(null, 0, null)) !== null) {
            restore_error_handler();
        }
        return $result;
    }
}

// Notes an error, and then does what PHP would have done with the app's handler, or with none.
class HopgateHandler
{
    public $handler;
    private $levels;
    private $class;

    public function __construct($handler, $levels, $class)
    {
        $this->handler = $handler;
        $this->levels = (int) $levels;
        $this->class = $class;
    }

    public function __invoke($level, $message, $file, $line)
    {
        Hopgate::note($level, $file, $line, $message);
        if ($this->handler === null || !($level & $this->levels)) {
            return false;
        }
        $arguments = func_get_args();
        foreach ($arguments as $at => $value) {
            $references[] = &$arguments[$at];  // as the handler may take one by reference
        }
        // As the class that set it, since it may be a private method.
        $call = Closure::bind(static function ($handler, $references) {
            return call_user_func_array($handler, $references);
        }, null, $this->class === 'Closure' ? null : $this->class);
        Hopgate::$handling++;
        try {
            return $call($this->handler, $references);
        } finally {
            Hopgate::$handling--;
        }
    }
}

// Takes the place of Hopgate::$ran, and tells the probes in the order in which they run.
class HopgateTrace implements ArrayAccess
{
    const MOST_REPEATS = 500000;

    private $seen;
    private $isCompared;  // with another PHP's
    private $repeats;  // how many more times a probe is told that has run before
    private $waiting;
    private $batch = 4096;

    public function __construct(array $seen, $isCompared)
    {
        $this->seen = $seen;
        $this->isCompared = $isCompared;
        $this->repeats = $isCompared ? self::MOST_REPEATS : 0;
        $this->waiting = array_keys($seen);
    }

    public function tellAtOnce()
    {
        $this->batch = 1;
        $this->tell();
    }

    private function tell()
    {
        call_user_func(Hopgate::$tell, array('ran', implode(' ', $this->waiting)));
        $this->waiting = array();
    }

    #[ReturnTypeWillChange]
    public function offsetSet($id, $value)
    {
        if (Hopgate::$handling && $this->isCompared) {
            return;  // a newer PHP calls the app's error handler more often
        }
        if (!isset($this->seen[$id]) || $this->repeats-- > 0) {
            $this->seen[$id] = 1;
            $this->waiting[] = $id;
            if (count($this->waiting) >= $this->batch) {
                $this->tell();
            }
        }
    }

    #[ReturnTypeWillChange]
    public function offsetGet($id)
    {
    }

    #[ReturnTypeWillChange]
    public function offsetExists($id)
    {
    }

    #[ReturnTypeWillChange]
    public function offsetUnset($id)
    {
    }
}

Hopgate::start(is_file(__DIR__ . '/probes.traced'));
