#!/bin/sh
# Stands in for an agent. It plays this card's recording, and calls no model.
set -eu

round=1
while IFS= read -r line; do
  case $line in
    '## What to put right' | '## Findings on an earlier version') round=2 ;;
  esac
done

step=${0%/*}/recording/$ROLL_CARD/$ROLL_ROLE-$round
if [ -f "$step.patch" ]; then
  git apply "$step.patch"
fi
while IFS= read -r line; do
  printf '%s\n' "$line"
done <"$step.json"
