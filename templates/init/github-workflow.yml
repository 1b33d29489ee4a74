# Works through .roll/backlog.md, with one runner for each card that is ready. A person starts it
# from the Actions tab. Each round starts the next, until no card is ready or the rounds are used up.
#
# Repository variables
#   ROLL_SOURCE    The git URL of Roll's source.
#   ROLL_REVISION  The commit of it to install. Optional, and wise.
# Repository secrets
#   ROLL_TOKEN     A fine-grained personal access token for this repository, with these permissions:
#                    Contents, Pull requests    read and write
#                    Actions, Commit statuses   read
#                    Workflows                  write, if cards may change .github/workflows/
#                  CI does not run by itself on a pull request that GITHUB_TOKEN opened, and an
#                  App's token lasts one hour, so neither will do.
#   CLAUDE_CODE_OAUTH_TOKEN or ANTHROPIC_API_KEY
#                  Brings in Claude Code. `claude setup-token` prints the first for a subscription,
#                  and it is the one that is used if both are set.
#   OPENAI_API_KEY Brings in Codex.
#
# A card whose CI is still running when its job ends is taken up by the next round. For one that
# waits for you, run `roll loop approve <ID>` in any clone, and start this workflow again.
name: Roll

on:
  workflow_dispatch:
    inputs:
      rounds:
        description: The most rounds to run
        type: number
        default: 5
      parallel:
        description: The most cards to build at once
        type: number
        default: 4
      budget:
        description: US dollars for one card in one round
        type: number
        default: 10

permissions:
  contents: read

concurrency:
  group: roll

# The versions that Roll was tested with. A new release changes nothing here until you say so.
env:
  CLAUDE_VERSION: 2.1.328
  CODEX_VERSION: 0.169.0

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    outputs:
      cards: ${{ steps.plan.outputs.cards }}
    steps:
      - name: Choose the commit of Roll
        id: roll
        env:
          SOURCE: ${{ vars.ROLL_SOURCE }}
          REVISION: ${{ vars.ROLL_REVISION }}
          HAS_TOKEN: ${{ secrets.ROLL_TOKEN != '' }}
        run: |
          if [ -z "$SOURCE" ] || [ "$HAS_TOKEN" != true ]; then
            echo "::error::Set the repository variable ROLL_SOURCE and the secret ROLL_TOKEN."
            exit 1
          fi
          revision=${REVISION:-$(git ls-remote --exit-code "$SOURCE" HEAD | awk 'NR == 1 { print $1 }')}
          echo "revision=$revision" | tee --append "$GITHUB_OUTPUT"
          # shellcheck source=/dev/null
          . /etc/os-release
          echo "key=roll-$ID-$VERSION_ID-$RUNNER_ARCH-$revision" >>"$GITHUB_OUTPUT"
      - uses: actions/cache@v5
        id: cache
        with:
          path: ${{ runner.temp }}/roll
          key: ${{ steps.roll.outputs.key }}
      - name: Compile Roll, once for each commit of it
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          SOURCE: ${{ vars.ROLL_SOURCE }}
          REVISION: ${{ steps.roll.outputs.revision }}
        run: cargo install --locked --root "$RUNNER_TEMP/roll" --git "$SOURCE" --rev "$REVISION" roll
      - uses: actions/upload-artifact@v6
        with:
          name: roll
          path: ${{ runner.temp }}/roll/bin/roll
          retention-days: 1
      # Whether a card is done is read from the base's whole history.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      # A matrix holds at most 256 jobs. The rest wait for the next round.
      - name: List the cards that are ready
        id: plan
        run: |
          cards=$("$RUNNER_TEMP/roll/bin/roll" loop plan --json | jq --compact-output '[.cards[].id][:256]')
          echo "cards=$cards" | tee --append "$GITHUB_OUTPUT"

  card:
    name: ${{ matrix.card }}
    needs: plan
    if: needs.plan.outputs.cards != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 350
    strategy:
      fail-fast: false
      max-parallel: ${{ fromJSON(inputs.parallel) }}
      matrix:
        card: ${{ fromJSON(needs.plan.outputs.cards) }}
    steps:
      # Agents can read the checkout, so no token is left in it.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: roll
          path: ${{ runner.temp }}/bin
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      # Add here whatever else the project's tests need.
      - name: Install the agents
        env:
          CLAUDE: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN != '' || secrets.ANTHROPIC_API_KEY != '' }}
          CODEX: ${{ secrets.OPENAI_API_KEY != '' }}
        run: |
          if [ "$CLAUDE" = true ]; then npm install --global "@anthropic-ai/claude-code@$CLAUDE_VERSION"; fi
          if [ "$CODEX" = true ]; then npm install --global "@openai/codex@$CODEX_VERSION"; fi
      # This clone's backlog ends with the job, so a card that is too big is not split here. A job
      # lives for six hours at most, so it starts nothing and waits for nothing after the first three.
      - name: Deliver the card
        env:
          CARD: ${{ matrix.card }}
          BUDGET: ${{ inputs.budget }}
          GH_TOKEN: ${{ secrets.ROLL_TOKEN }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          git config --global user.name "github-actions[bot]"
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"
          chmod +x "$RUNNER_TEMP/bin/roll"
          # Claude Code prefers a key to a subscription, and would bill it.
          if [ -n "$CLAUDE_CODE_OAUTH_TOKEN" ]; then unset ANTHROPIC_API_KEY; fi
          exec "$RUNNER_TEMP/bin/roll" loop go --foreground --cards "$CARD" --budget "$BUDGET" \
            --no-split --for 3h --wait 3h

  again:
    needs: [plan, card]
    if: ${{ !cancelled() && needs.card.result != 'skipped' && inputs.rounds > 1 }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      actions: write
    steps:
      - name: Start the next round
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          ROUNDS: ${{ inputs.rounds }}
          PARALLEL: ${{ inputs.parallel }}
          BUDGET: ${{ inputs.budget }}
        run: |
          gh workflow run "$GITHUB_WORKFLOW" --ref "$GITHUB_REF_NAME" \
            -f "rounds=$((ROUNDS - 1))" -f "parallel=$PARALLEL" -f "budget=$BUDGET"
