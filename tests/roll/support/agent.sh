# A scripted `command` agent. It keeps each prompt in the notes folder and plays its next step.
export NOTES="$1"
card=${ROLL_CARD:-none}
part=$card.$ROLL_ROLE
[ -z "$ROLL_STEP" ] || part=step.$ROLL_STEP

call=0
while [ -e "$NOTES/$part.$call.prompt" ]; do call=$((call + 1)); done
export PROMPT="$NOTES/$part.$call.prompt"
cat >"$PROMPT"

plan="$NOTES/plan/$part"
[ -d "$plan" ] || plan="$NOTES/plan/any.$ROLL_ROLE"
[ -d "$plan" ] || [ -z "$ROLL_STEP" ] || plan="$NOTES/plan/any.any"
while [ "$call" -gt 0 ] && [ ! -e "$plan/$call.sh" ]; do call=$((call - 1)); done

sh "$plan/$call.sh"
sed "s/{card}/$card/g" "$plan/$call.say"
exit "$(cat "$plan/$call.exit")"
