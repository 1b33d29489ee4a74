schema: roll-pack/v1
description: Looks for ways in, and for dependencies that open them
roles: [security-reviewer, dependency-auditor, critic-reviewer]
optional: [backend-engineer, test-engineer]
mission: security-hardening
weight: 1.1
stage: 3
outranks: [feature, bugfix, deep-audit, research]

words:
  secret: >-
    secret | credential | creds | password | token | (api | aws | private | access | ssh | signing | stripe) key
    | =keys | pii | personal (data | information | details) | card number | ssn | jwt | env file | session id
    | sensitive
  bare: >-
    plaintext | plain text | cleartext | clear text | in the clear | unencrypted | unhashed | unsalted | md5 | sha1
    | hardcoded | hard-coded | leak | exposed | =exposes | committed | checked in | pushed | world readable
  stranger: anyone | anybody | any .. user | someone | somebody | strangers | everyone | non-admin | guest | anonymous
    | (regular | normal | ordinary | logged out) user
  others: (other | another | different) (user | users | customer | tenant | account | people | peoples | person | org
    | company | team) | (someone | somebody | anyone | everyone) (else | elses) | each (other | others)
  # One of these, in a task about software, is a fair sign.
  telling: >-
    injection | attack | threat | bypass | unauthorized | privilege | access control | authorization | encryption
    | arbitrary | lockout | sandbox | advisory | predictable | guessable | enumerable | forged | spoofed | =bots
    | =secrets | =credentials | =creds | =leaking | =leak | =leaked | exposure | exposed | =trusting | =trust | pickle
    | deserialize | deserialization | eval | innerhtml | dangerouslysetinnerhtml | log4j | log4shell | heartbleed
    | openssl | researcher | disclosure | get a shell | reverse shell | backdoor | malware | ransomware | =abused
    | unprotected | unencrypted | unverified | unsigned | revoke | =invalidate | stay valid | still valid
    | weak (password | cipher | hash | crypto) | bcrypt | argon2 | csrf token | firewall | waf | iam | rbac
    | =resistant | =safe | =safely | =safety | =defenses | =defences | =hackable | =hack | =privacy | gdpr
    | compliance | pwned | scraping | scrapers | 权限 | 泄露 | 密钥
  # What is worth guarding, and the words for guarding it badly.
  guarded: >-
    auth | authentication | login | session | cookie | token | password | jwt | oauth | otp | permission | role
    | admin | webhook | upload | endpoint | api | proxy | bucket | database | =env | secret | key | certificate | tls
    | magic link | reset link | input | html | markdown | sql | query | url | header
  loosely: >-
    anyone | anybody | any (url | user | file | origin | host | token) | internal | reuse | reused | replay | forever
    | never expire | without (escaping | checking | validating | verifying | validation | a check)
    | not (checked | validated | verified | escaped | encrypted | signed | hashed) | raw | unchecked | unvalidated
    | unrestricted | unlimited | guess | weak | shown to | visible to | ended up in | publicly | open to | stored in
    | straight (into | from) | directly (into | from) | secure | safe | protect | abuse | trust

cues:
  decisive:
    - xss | csrf | xsrf | ssrf | xxe | rce | idor | sqli | redos | clickjacking | owasp | cve | cwe | ghsa
      | cross-site | (sql | command | shell | code | header | template | prompt | html | script | ldap
      | log) injection | injection (attack | risk | flaw | hole) | (path
      | directory) traversal | zip slip | open redirect | prototype pollution | remote code execution | timing attack
      | privilege escalation | session (fixation | hijack) | account takeover | man in the middle | mitm
      | replay attack
    - vulnerab* | vuln | exploit | exploitable | insecure | security (hole | flaw | gap | risk | issue | bug | problem
      | weakness | incident)
    - threat model | attack (surface | vector) | pentest | pentester | pen test | penetration test | red team
      | bug bounty | security (audit | review | pass | check | scan | assessment | sweep | posture | header | advisory
      | researcher | team | report) | (audit | review | check | scan) ... for security
    - harden | ^ =secure | lock _? _? _? down | (tighten | improve | beef up | shore up | strengthen) .. (security
      | auth | permission | access | cors)
    - attacker | hacker | hacked | malicious | adversary | bad (actor | guy) | breach | compromised | intruder
      | break (in | into) | broken into
    - brute force | bruteforce | credential stuffing | (guess | enumerate) .. (password | token | account | username
      | id) | user enumeration | ddos | denial of service
    - "@secret ... @bare | @bare .. @secret"
    - "@secret ... (in | into | to) (the | our)? (log | git | repo | url | bundle | localstorage | query string
      | source)"
    - (see | read | view | access | edit | delete | download | get at? | list | open | modify | fetch | show
      | return) _? _? @others
    - "@stranger .. (can | could | able to) .. (access | read | see | delete | download | call | hit | reach
      | impersonate | become | reset | edit | view | run | forge)"
    - (without | no | bypass | skip | missing | lack) (any | an | the)? (auth | authentication | authorization
      | logging in | being logged in | permission check | access control) | unauthenticated | auth bypass
      | @not (check | verify | validate) .. (signature | permission | ownership | certificate | role)
    - (npm | cargo | pip | yarn | bundle) audit | snyk | trivy | codeql | semgrep | dependabot alert
    - 漏洞 | 注入 | 安全加固 | 加固 | 越权 | 渗透 | 威胁建模 | 攻击 | 明文 | 安全审计 | 安全审查 | 安全检查 | 暴力破解 | (密钥 | 密码 | 数据) 泄露
    - (password | secret | token | =keys | credential) .. (shown | visible | printed | logged | sent | returned) (to
      | in)
    - injectable | belong to (other | another | a different | someone) | (hole | weakness | gap | flaw) in .. (auth
      | login | api | permission | session | defense)
    - (rate limit | throttle | captcha) ... (login | password | otp | sign in) | (account | login) lockout
  likely:
    - security | =secure | securely | (@be | it) .. (safe | unsafe) (from | against | to expose) | unsafe
    - sanitize | unsanitized | unescaped | untrusted | (escape | validate | trust) .. (user | untrusted) input
      | parameterized | prepared statement
    - csp | content security policy | hsts | httponly | samesite | cors .. (wildcard | open | any | all)
      | least privilege | wide open | publicly (accessible | readable | writable)
      | open to the (internet | world | public) | (runs | running) as root
    - rotate .. @secret | (encrypt | hash | salt | redact | mask | scrub) .. (@secret | at rest)
      | @secret .. never expire
    - (protect | guard | defend) ... (against | from) | (nobody | no one) can | spoof | tamper | impersonate | forge
      | hijack | abuse | phishing | exfiltrate
    - (concatenate | interpolate | glue | build | eval | pass) ... (sql | shell | eval | exec) ... (string | input
      | request) | supply chain
    - soc 2 | soc2 | pci | hipaa | iso 27001 | 安全 | 鉴权 | 加密
    - (bucket | database | port | dashboard | admin | endpoint | redis | server) .. @be (public | open | exposed
      | reachable | unprotected) | unprotected
    - script tag | (run | execute | inject) .. (arbitrary | their own) | alg none
      | (login | password | otp) (attempts | guesses) | default (password | credentials)
    - (make | promote) (themselves | himself | herself | yourself) .. admin | gain .. access | steal | stolen
      | (change | edit | guess | increment) the id
    - "@guarded ... @loosely | @loosely .. @guarded"
    - dependabot | renovate alert | without (escaping | sanitizing)
    - ^ (=encrypt | =hash | =sanitize | =escape | =restrict | =revoke | =rotate | =redact)
      | (token | session | =key | password | access | link) .. still (work | valid | active) | ex-employee
      | before (someone | somebody) else does
  plain:
    - "@telling"
  weak:
    - auth | authentication | jwt | oauth | tls | ssl | https | certificate | cors | cookie | session | permission
    - "@secret"
    - "@bare"
    - rate limit | throttle | nervous | worried | someone | admin
  fallback:
    - "@technical ... @telling"
    - ^ =patch ... @telling
  unless:
    - dependency injection | (not | no) (a | about)? security | security (settings | tab | page)
      | thread (safe | unsafe)
    - should be able to _ | so that? @stranger can | (let | allow) @stranger
    - hacker news | (let @people | allow @people to) _
