# List prices for a million tokens, at the standard tier and the shortest context.
schema: roll-prices/v1
source: the model catalogue of @earendil-works/pi-ai 1.11.0
effective_at: 2026-12-21
notes: >
  These are second-hand. The Opus prices, and those of Fable 5 and 5.1, also agree with a copy of
  https://platform.claude.com/docs/en/about-claude/pricing. A model is here only if the catalogue
  gives its input, output and cache-read prices. It gives gpt-6-luna's output as free, so that
  model keeps the prices of version 1.10.0.
currency: USD
prices:
  # Anthropic
  claude-fable-5: {in: 10, out: 50, cache_read: 1, cache_create: 12.5}
  claude-fable-5-1: {in: 10, out: 50, cache_read: 0.25, cache_create: 12.5}
  claude-fable-5-2: {in: 8, out: 40, cache_read: 0.2, cache_create: 10}
  claude-haiku-4-5: {in: 1, out: 5, cache_read: 0.1, cache_create: 1.25}
  claude-haiku-5-5: {in: 0.1, out: 0.5, cache_read: 0.01, cache_create: 0.125}
  claude-opus-4-5: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-6: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-7: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-8: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-5: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-5-5: {in: 4, out: 20, cache_read: 0.2, cache_create: 5}
  claude-opus-5-6: {in: 4, out: 20, cache_read: 0.2, cache_create: 5}
  claude-sonnet-4-6: {in: 3, out: 15, cache_read: 0.3, cache_create: 3.75}
  claude-sonnet-5: {in: 2, out: 10, cache_read: 0.2, cache_create: 2.5}
  claude-sonnet-5-5: {in: 2, out: 10, cache_read: 0.1, cache_create: 2.5}
  claude-sonnet-5-6: {in: 2, out: 10, cache_read: 0.1, cache_create: 2.5}
  # OpenAI
  gpt-5: {in: 1.25, out: 10, cache_read: 0.125}
  gpt-5-mini: {in: 0.25, out: 2, cache_read: 0.025}
  gpt-5-nano: {in: 0.05, out: 0.4, cache_read: 0.005}
  gpt-5.1: {in: 1.25, out: 10, cache_read: 0.125}
  gpt-5.2: {in: 1.75, out: 14, cache_read: 0.175}
  gpt-5.3-codex: {in: 1.75, out: 14, cache_read: 0.175}
  gpt-5.4: {in: 2.5, out: 15, cache_read: 0.25}
  gpt-5.4-mini: {in: 0.75, out: 4.5, cache_read: 0.075}
  gpt-5.4-nano: {in: 0.2, out: 1.25, cache_read: 0.02}
  gpt-5.5: {in: 5, out: 30, cache_read: 0.5}
  gpt-5.6-luna: {in: 0.2, out: 1.2, cache_read: 0.02, cache_create: 0.25}
  gpt-5.6-sol: {in: 4, out: 20, cache_read: 0.4, cache_create: 5}
  gpt-5.6-terra: {in: 2, out: 12, cache_read: 0.2, cache_create: 2.5}
  gpt-6-astra: {in: 10, out: 50, cache_read: 1, cache_create: 12.5}
  gpt-6-luna: {in: 0.1, out: 0.5, cache_read: 0.01, cache_create: 0.125}
  gpt-6-sol: {in: 2, out: 10, cache_read: 0.2, cache_create: 2.5}
  gpt-6.1-sol: {in: 2, out: 10, cache_read: 0.1, cache_create: 2.5}
  gpt-6.1-terra: {in: 1, out: 5, cache_read: 0.05, cache_create: 1.25}
  gpt-6.2-astra: {in: 8, out: 40, cache_read: 0.4, cache_create: 10}
  gpt-6.2-sol: {in: 2, out: 10, cache_read: 0.1, cache_create: 2.5}
  gpt-6.3-astra: {in: 8, out: 40, cache_read: 0.4, cache_create: 10}
  # Google
  gemini-3-flash-preview: {in: 0.5, out: 3, cache_read: 0.05}
  gemini-3.1-flash-lite: {in: 0.25, out: 1.5, cache_read: 0.025}
  gemini-3.1-pro-preview: {in: 2, out: 12, cache_read: 0.2}
  gemini-3.1-pro-preview-customtools: {in: 2, out: 12, cache_read: 0.2}
  gemini-3.5-flash: {in: 1.5, out: 9, cache_read: 0.15}
  gemini-3.5-flash-lite: {in: 0.3, out: 2.5, cache_read: 0.03}
  gemini-3.6-flash: {in: 1.5, out: 7.5, cache_read: 0.15}
  gemini-3.7-flash: {in: 1.5, out: 7.5, cache_read: 0.15}
  gemini-3.8-flash: {in: 1.5, out: 7.5, cache_read: 0.15}
  gemini-4-argon: {in: 4, out: 20, cache_read: 0.2}
  gemini-4-carbon: {in: 4, out: 20, cache_read: 0.2}
  gemini-4-hydrogen: {in: 1.5, out: 7.5, cache_read: 0.075}
  gemini-4-neon: {in: 3, out: 15, cache_read: 0.15}
  # DeepSeek
  deepseek-flash: {in: 0.3, out: 1.2, cache_read: 0.006}
  deepseek-v4-pro: {in: 1.32, out: 3.96, cache_read: 0.044}
  # Moonshot
  kimi-k2.6: {in: 0.95, out: 4, cache_read: 0.16}
  kimi-k2.7-code: {in: 0.95, out: 4, cache_read: 0.19}
  kimi-k2.7-code-highspeed: {in: 1.9, out: 8, cache_read: 0.38}
  kimi-k3: {in: 3, out: 15, cache_read: 0.3}
  kimi-k3.1-pro: {in: 2, out: 10, cache_read: 0.2}
  kimi-k3.1-pro-highspeed: {in: 4, out: 20, cache_read: 0.2}
