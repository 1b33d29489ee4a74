# For a million tokens. `cache_create` is the five-minute cache's price.
schema: roll-prices/v1
vendor: anthropic
source_url: https://platform.claude.com/docs/en/about-claude/pricing
effective_at: 2026-12-25
notes: Read on that day from an undated stored copy of the page.
currency: USD
prices:
  claude-fable-5-1: {in: 10, out: 50, cache_read: 0.25, cache_create: 12.5}
  claude-fable-5: {in: 10, out: 50, cache_read: 1, cache_create: 12.5}
  claude-opus-5-5: {in: 4, out: 20, cache_read: 0.2, cache_create: 5}
  claude-opus-5: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-8: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-7: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-6: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
  claude-opus-4-5: {in: 5, out: 25, cache_read: 0.5, cache_create: 6.25}
