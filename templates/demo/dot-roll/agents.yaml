schema: roll-agents/v1
scope: project
agents:
  replay-builder: {adapter: command, command: [./.roll/replay.sh]}
  replay-reviewer: {adapter: command, command: [./.roll/replay.sh]}
defaults:
  story:
    roles:
      execute: {kind: fixed, agent: replay-builder}
      evaluate: {kind: fixed, agent: replay-reviewer}
