# The agents that Roll starts through the Agent Client Protocol with no declaration. They are cast
# in this order, after the CLIs that have an adapter of their own.
#
#   program, args   how it is started as an ACP agent
#   package         its npm package, for the hint on installing it
#   vendor          whose models it runs unless told otherwise
#   state           the folders that it writes, as in closed.yaml, which must close those with logins
#   project         the files and folders in a project from which it takes instructions and hooks
#   model_flag      how it takes a model. Without one, the model is set through the protocol
#   read_only_env   what keeps it from writing, if it does not ask before it writes

- name: copilot
  program: copilot
  args: [--acp]
  package: "@github/copilot"
  state: [.copilot, .cache/copilot]
  project: [.github/copilot-instructions.md, .github/instructions, .github/agents, .github/hooks,
            .github/skills, .github/copilot]
  model_flag: --model

- name: qwen
  program: qwen
  args: [--acp]
  package: "@qwen-code/qwen-code"
  vendor: alibaba
  state: [.qwen]
  project: [QWEN.md, .qwen]
  model_flag: --model

- name: goose
  program: goose
  args: [acp]
  state: [$XDG_CONFIG_HOME/goose, $XDG_DATA_HOME/goose, $XDG_STATE_HOME/goose]
  project: [.goosehints, .goose]

# Amp speaks the protocol through an adapter, which starts `amp`.
- name: amp
  program: amp-acp
  package: amp-acp
  state: [$XDG_DATA_HOME/amp, $XDG_CONFIG_HOME/amp, $XDG_CONFIG_HOME/amp-acp, .cache/amp]
  project: [AGENT.md, .amp]

- name: droid
  program: droid
  args: [exec, --output-format, acp]
  package: droid
  state: [.factory]
  project: [.factory]

- name: cline
  program: cline
  args: [--acp]
  package: cline
  state: [.cline]
  project: [.clinerules, .cline]

# These two have adapters of their own, which know their folders. An entry here is used only by
# an agent of that name with `adapter: acp`.
- name: gemini
  program: gemini
  args: [--acp, --skip-trust]
  package: "@google/gemini-cli"
  model_flag: --model

- name: opencode
  program: opencode
  args: [acp]
  package: opencode-ai
  read_only_env: {OPENCODE_PERMISSION: '{"edit":"deny","bash":"deny"}'}
