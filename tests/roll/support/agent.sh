# A scripted `command` agent. It keeps each prompt in the notes folder and plays its next step.
export NOTES="$1"
card=${ROLL_CARD:-none}

call=0
while [ -e "$NOTES/$card.$ROLL_ROLE.$call.prompt" ]; do call=$((call + 1)); done
cat >"$NOTES/$card.$ROLL_ROLE.$call.prompt"

plan="$NOTES/plan/$card.$ROLL_ROLE"
[ -d "$plan" ] || plan="$NOTES/plan/any.$ROLL_ROLE"
while [ "$call" -gt 0 ] && [ ! -e "$plan/$call.sh" ]; do call=$((call - 1)); done

sh "$plan/$call.sh"
sed "s/{card}/$card/g" "$plan/$call.say"
exit "$(cat "$plan/$call.exit")"
