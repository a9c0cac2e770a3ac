mkdir -m 755 /srv/lab/hooks; install -m 666 /dev/null /srv/lab/log/hooks
