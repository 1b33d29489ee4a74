#!/bin/sh
# Runs every script in tests/. A project in another language calls its own runner from one of them.
status=0
for script in tests/*.sh; do
  if sh -e "$script"; then echo "ok     $script"; else echo "FAILED $script"; status=1; fi
done
exit "$status"
