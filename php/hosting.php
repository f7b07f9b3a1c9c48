<?php
// The relay's commands for what can be settled only once setup has run.

class Hosting
{
    private $processes;

    public function __construct(Wire $wire, Network $network, Processes $processes)
    {
        $this->processes = $processes;
    }

    public function write($path, $content)
    {
        file_put_contents($path, $content);
        touch($path, 1);  // opcache does not keep a new file
        return array();
    }

    // For each process that starts from now on.
    public function setVariable($name, $value)
    {
        $this->processes->setVariable($name, $value);
        return array();
    }
}
