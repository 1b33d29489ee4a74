# The places that no confined child may read, unless `sandbox.read` opens them.
#
# A path is below the owner's home folder, or starts with a variable. `$XDG_CONFIG_HOME`,
# `$XDG_DATA_HOME` and `$XDG_STATE_HOME` also stand for their usual folders.

keys:
  - .ssh
  - .gnupg
  - $GNUPGHOME
  - .password-store
  - $PASSWORD_STORE_DIR
  - .pki
  - .netrc
  - $NETRC
  - .pgpass
  - $PGPASSFILE
  - .my.cnf
  - .mylogin.cnf
  - .vault-token
  - .env
  - .secrets
  - $XDG_CONFIG_HOME/op
  - $XDG_CONFIG_HOME/1Password
  - $XDG_CONFIG_HOME/Bitwarden
  - $XDG_CONFIG_HOME/Bitwarden CLI
  - $XDG_CONFIG_HOME/sops/age
  - $SOPS_AGE_KEY_FILE
  - $XDG_DATA_HOME/keyrings
  - $XDG_DATA_HOME/kwalletd
  - $XDG_DATA_HOME/python_keyring
  - Library/Keychains

forges:
  - .git-credentials
  - $XDG_CONFIG_HOME/git/credentials
  - $XDG_CONFIG_HOME/gh
  - $GH_CONFIG_DIR
  - $XDG_CONFIG_HOME/hub
  - $XDG_CONFIG_HOME/glab-cli
  - $XDG_CONFIG_HOME/tea

clouds:
  - .aws
  - $AWS_SHARED_CREDENTIALS_FILE
  - $AWS_CONFIG_FILE
  - $AWS_WEB_IDENTITY_TOKEN_FILE
  - .azure
  - $AZURE_CONFIG_DIR
  - $XDG_CONFIG_HOME/gcloud
  - $CLOUDSDK_CONFIG
  - $GOOGLE_APPLICATION_CREDENTIALS
  - .boto
  - .s3cfg
  - .kube
  - $KUBECONFIG
  - .oci
  - .terraform.d/credentials.tfrc.json
  - .pulumi/credentials.json
  - .fly/config.yml
  - .wrangler/config
  - .cloudflared
  - .databrickscfg
  - $XDG_CONFIG_HOME/doctl
  - $XDG_CONFIG_HOME/hcloud
  - $XDG_CONFIG_HOME/rclone
  - $XDG_CONFIG_HOME/stripe
  - $XDG_CONFIG_HOME/netlify
  - $XDG_CONFIG_HOME/configstore/firebase-tools.json
  - $XDG_DATA_HOME/com.vercel.cli
  - .cache/huggingface/token
  - .pypirc
  - .gem/credentials

browsers:
  - .mozilla
  - .thunderbird
  - .librewolf
  - snap/firefox
  - snap/chromium
  - .var/app
  - $XDG_CONFIG_HOME/mozilla
  - $XDG_CONFIG_HOME/google-chrome
  - $XDG_CONFIG_HOME/chromium
  - $XDG_CONFIG_HOME/BraveSoftware
  - $XDG_CONFIG_HOME/microsoft-edge
  - $XDG_CONFIG_HOME/vivaldi
  - $XDG_CONFIG_HOME/opera
  - Library/Application Support/Google/Chrome
  - Library/Application Support/Chromium
  - Library/Application Support/BraveSoftware
  - Library/Application Support/Microsoft Edge
  - Library/Application Support/Arc
  - Library/Application Support/Firefox
  - Library/Cookies
  - Library/Safari

histories:
  - $HISTFILE
  - .history
  - .sh_history
  - .bash_history
  - .bash_sessions
  - .zsh_history
  - .zhistory
  - .zsh_sessions
  - $XDG_DATA_HOME/fish/fish_history
  - $XDG_DATA_HOME/atuin
  - .python_history
  - .node_repl_history
  - .irb_history
  - .psql_history
  - .mysql_history
  - .sqlite_history
  - .rediscli_history

# An agent gets its own CLI's back.
agents:
  - .claude
  - .claude.json
  - .claude.json.backup
  - $CLAUDE_CONFIG_DIR
  - .codex
  - $CODEX_HOME
  - .gemini
  - $GEMINI_CLI_HOME/.gemini
  - .kimi-code
  - $KIMI_CODE_HOME
  - .pi
  - $PI_CODING_AGENT_DIR
  - .reasonix
  - $REASONIX_HOME
  - $XDG_DATA_HOME/opencode
  - $XDG_CONFIG_HOME/opencode
  - .cursor
  - $CURSOR_CONFIG_DIR
  - $XDG_CONFIG_HOME/cursor
  - .copilot
  - $XDG_CONFIG_HOME/github-copilot
  - .qwen
  - $XDG_CONFIG_HOME/goose
  - $XDG_DATA_HOME/goose
  - $XDG_STATE_HOME/goose
  - $XDG_CONFIG_HOME/amp
  - $XDG_CONFIG_HOME/amp-acp
  - $XDG_DATA_HOME/amp
  - .factory
  - .cline

# Logins to package registries, which `setup` may read.
registries:
  - .cargo/credentials
  - .cargo/credentials.toml
  - $CARGO_HOME/credentials
  - $CARGO_HOME/credentials.toml
  - .composer/auth.json
  - $XDG_CONFIG_HOME/composer/auth.json
  - $XDG_CONFIG_HOME/pypoetry/auth.toml
  - $XDG_DATA_HOME/uv/credentials
  - $XDG_CONFIG_HOME/containers/auth.json

# Settings that toolchains need. Each is treated as a registry's login while it holds one.
settings:
  - .npmrc
  - $NPM_CONFIG_USERCONFIG
  - $npm_config_userconfig
  - .docker/config.json
  - $DOCKER_CONFIG/config.json
