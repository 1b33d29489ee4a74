# The tokens that Roll recognises by their shape: a name for the mask, and a pattern.
#
# Each starts with the prefix that its issuer gives it. Lengths are lower bounds, since issuers
# lengthen their tokens. A match that does not look random, such as `ghp_xxxx…`, is no token.

age-key: AGE-SECRET-KEY-1[0-9A-Z]{58}
anthropic-key: sk-ant-[\w-]{20,}
atlassian-token: ATATT3[\w=-]{100,}
aws-key: (?:AKIA|ASIA)[0-9A-Z]{16}\b
bedrock-key: ABSK[0-9A-Za-z+/]{100,}=*
databricks-token: dapi[0-9a-f]{32}\b
digitalocean-token: do[por]_v1_[0-9a-f]{64}
doppler-token: dp\.(?:pt|st|sa)\.[\w.]{40,}
github-token: gh[pousr]_[0-9A-Za-z]{30,}|github_pat_\w{40,}
gitlab-token: gl(?:pat|dt|rt|ptt)-[\w-]{20,}
google-key: AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{50,}
grafana-token: gl(?:c|sa)_[\w+/]{32,}=*
groq-key: gsk_[0-9A-Za-z]{48,}
huggingface-token: hf_[0-9A-Za-z]{34,}
jwt: eyJ[\w-]{15,}\.eyJ[\w-]{15,}\.[\w-]{20,}
linear-key: lin_api_[0-9A-Za-z]{40}
npm-token: npm_[0-9A-Za-z]{36}
onepassword-token: ops_eyJ[0-9A-Za-z+/]{100,}=*
openai-key: sk-(?:(?:proj|svcacct|admin|or)-[\w-]{30,}|[0-9A-Za-z]{32,})
pypi-token: pypi-AgE[\w-]{50,}
rubygems-key: rubygems_[0-9a-f]{48}
sendgrid-key: SG\.[\w-]{22}\.[\w-]{43}
shopify-token: shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}
slack-token: (?:xox[abeprs]|xapp)-[\w-]{20,}
slack-webhook: hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{30,}
stripe-key: (?:[sr]k_(?:live|test)|whsec)_[0-9A-Za-z]{20,}
vault-token: hv[sb]\.[\w-]{50,}
xai-key: xai-[0-9A-Za-z]{60,}
