<?php
// What a request leaves running, as with exec('php send.php &'). Its work belongs to that request.

class Background
{
    private $processes;
    private $settled;  // the ids that no request is to wait for
    private $daemons = array();  // the command lines that have outlasted a wait

    // What runs by now is setup's.
    public function __construct(Processes $processes)
    {
        $this->processes = $processes;
        $this->settled = $processes->others();
    }

    // The command line of each, by its id.
    public function running(array $serverIds)
    {
        $parents = array_flip($serverIds) + array(1 => 0);
        do {
            $found = array();
            $known = count($this->settled);
            foreach (array_keys(array_diff_key($this->processes->others(), $this->settled)) as $pid) {
                $command = Processes::commandOf($pid);
                $parent = Processes::parentOf($pid);
                if ($parent === null || isset($this->daemons[$command])) {
                    $this->settled[$pid] = true;
                } elseif (isset($parents[$parent])) {
                    $found[$pid] = $command;
                }
            }
        } while (count($this->settled) > $known);  // one that has just ended may have left a child
        return $found;
    }

    // Nothing waits for these, or for their like, again.
    public function giveUp(array $running)
    {
        $this->settled += $running;
        $this->daemons += array_flip(array_filter($running));
    }
}
