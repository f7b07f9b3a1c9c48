<?php
echo "id=", md5(mt_rand()), " ", date("c"), " ", (int) (0 == "word");
