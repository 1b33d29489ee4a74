# The soak's agent. The card's number decides its fault; some show only on a role's first call.
notes=$1 checkout=$2 fault=$((${ROLL_CARD#US-} % 20)) file=cards/$ROLL_CARD
cat >/dev/null
first=
if [ ! -e "$notes/$ROLL_CARD.$ROLL_ROLE" ]; then
    first=first
    : >"$notes/$ROLL_CARD.$ROLL_ROLE"
    [ "$ROLL_ROLE" = evaluate ] || printf . >>"$notes/begun"
fi

if [ "$ROLL_ROLE" = evaluate ]; then
    case $fault$first in
    3 | 3first) verdict=reject ;;
    4first) verdict=revise ;;
    5first) echo "Looks fine to me." && exit ;;
    *) verdict=accept ;;
    esac
    echo "{\"verdict\": \"$verdict\", \"score\": 5, \"findings\": [{\"text\": \"A finding\"}]}"
    exit
fi

mkdir -p cards .roll
rm -f BROKEN
echo "$ROLL_CARD" >"$file"
case $fault$first in
0 | 0first | 6first) : >BROKEN ;;
1 | 1first) rm "$file" ;;
2 | 2first) rm "$file" && echo "| $ROLL_CARD | Finished | Done |" >.roll/backlog.md ;;
7first) exit 1 ;;
8first) echo "Which file do you mean?" && exit ;;
9first) (while [ -d "$notes" ]; do sleep 1; done &) ;;
10first) yes "a line of output that nobody needs" | head -c 3000000 && echo ;;
11first) echo stray >"$checkout/test.sh" ;;
esac
echo "{\"outcome\": \"done\", \"summary\": \"Built\", \"checks\": [{\"ac\": \"AC1\", \"run\": \"test -f $file\"}]}"
