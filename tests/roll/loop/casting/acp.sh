# A scripted agent that speaks ACP. It notes what it hears, and in a turn it runs `$NOTES/<role>.sh`.
# shellcheck disable=SC1090,SC2034 # The turns are scripts that the scenarios write.
NOTES=$1
session=new
field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"*\([^\",}]*\).*/\1/p"; }
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
answer() { send "\"id\":$id,\"result\":$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s-1\",\"update\":{\"sessionUpdate\":$1}}"; }
say() { update "\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }
cost() { update "\"usage_update\",\"used\":1,\"size\":9,\"cost\":{\"amount\":$1,\"currency\":\"USD\"}"; }
end() { answer '{"stopReason":"end_turn"}'; }

# Asks whether it may use a tool of the kind $1, called $2.
may() {
    update "\"tool_call\",\"toolCallId\":\"$2\",\"kind\":\"$1\",\"title\":\"$2\""
    options='[{"optionId":"yes","name":"Yes","kind":"allow_once"},{"optionId":"no","name":"No","kind":"reject_once"}]'
    send "\"id\":\"may\",\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"s-1\",\"toolCall\":{\"toolCallId\":\"$2\"},\"options\":$options}"
    read -r line && [ "$(field optionId)" = yes ]
}

while read -r line; do
    method=$(field method)
    id=$(printf '%s\n' "$line" | grep -o '"id":[^,}]*' | sed -n '1s/"id"://p')
    echo "$ROLL_ROLE $method" >>"$NOTES/heard"
    case $method in
    initialize) answer '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    session/new) answer '{"sessionId":"s-1"}' ;;
    session/load) session=resumed && say "An earlier message. " && answer null ;;
    session/prompt) . "$NOTES/$ROLL_ROLE.sh" ;;
    *) send "\"id\":$id,\"error\":{\"code\":-32601,\"message\":\"Method not found\"}" ;;
    esac
done
