<?php
// Nothing links here.
bug('route');
