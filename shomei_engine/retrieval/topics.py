"""Subjects of software work, so that "ship it" can meet a memory about releases.

A small general-purpose model does not know the trade's near-synonyms. Stored summaries hold these
topics, so a change here needs a new `features.FORMAT`.
"""

from collections.abc import Iterable

from shomei_engine.retrieval import terms

_TOPICS = {
    "release": "release deploy deployment ship publish rollout rollback canary hotfix prod "
    "production promote golive testflight beta",
    "commit": "commit git push rebase squash amend signoff trailer",
    "branch": "branch pr merge rebase approval approve reviewer codeowners conflict",
    "changelog": "changelog changeset semver release",
    "dependency": "dependency install package library crate gem upgrade bump pin lockfile npm pnpm "
    "yarn pip uv poetry conda cargo bundler maven gradle cocoapods nuget composer vendored dep",
    "schema": "migration migrate schema column table field nullable backfill alembic flyway prisma "
    "entity ddl alter constraint",
    "database": "database db sql query postgres postgresql mysql sqlite psql orm rds replica "
    "sqlstate mongodb",
    "testing": "test pytest jest vitest junit rspec suite spec fixture factory mock fake coverage "
    "assert unittest",
    "browser test": "e2e playwright cypress selenium snapshot screenshot",
    "flaky": "flaky flake intermittent randomly sometimes occasionally rerun",
    "lint": "lint linter format formatter prettier eslint ruff clippy rustfmt gofmt biome "
    "precommit mypy typecheck",
    "ci": "ci pipeline workflow runner jenkins gitlab circleci buildkite",
    "logging": "log logger logging print println tracing debug sentry loki",
    "monitoring": "metric prometheus grafana datadog alert oncall pagerduty monitor counter",
    "analytics": "analytics tracking telemetry consent segment posthog amplitude",
    "secret": "secret credential password vault apikey token keychain env dotenv",
    "login": "login logout signin auth authentication sso oauth saml jwt session cookie password",
    "permission": "permission role access iam rbac authorization denied forbidden tenant 403",
    "privacy": "pii gdpr personal privacy redact mask anonymize sensitive confidential nda",
    "security": "security vulnerability cve exploit bypass xss csrf injection advisory",
    "money": "money price amount currency cent decimal discount fee tax vat rounding balance "
    "dollar euro",
    "payment": "payment stripe refund charge checkout invoice billing subscription payout paying",
    "time": "timezone tz utc dst datetime timestamp midnight daylight clock date",
    "schedule": "schedule cron nightly daily hourly weekly periodic",
    "queue": "queue job worker celery sidekiq background sqs rabbitmq",
    "event": "event kafka emit consumer producer outbox broker pubsub",
    "retry": "retry backoff idempotent idempotency duplicate twice redeliver resend replay",
    "rate limit": "429 throttle ratelimit quota",
    "cache": "cache stale invalidate ttl redis cdn memcached",
    "speed": "slow fast faster latency performance speed benchmark p99 stutter lag hitch optimize "
    "throughput",
    "memory": "memory oom ram leak heap oomkilled allocation",
    "hang": "hang freeze stuck timeout deadlock stall",
    "concurrency": "async thread coroutine goroutine concurrent parallel race mutex blocking await",
    "errors": "exception panic unwrap throw raise catch",
    "api": "api endpoint route rest rpc grpc graphql openapi proto handler controller",
    "generated": "generate regenerate codegen",
    "paging": "pagination paginate cursor offset",
    "webhook": "webhook callback signature hmac",
    "translation": "translation translate i18n locale localization language wording german french "
    "spanish japanese gettext",
    "styling": "css tailwind style color colour theme dark font spacing padding hex palette",
    "interface": "ui screen component button banner modal dialog form frontend react vue svelte",
    "accessibility": "accessibility a11y wcag aria contrast screenreader",
    "image": "image photo picture thumbnail png jpeg webp avatar sprite",
    "storage": "upload attach attachment s3 bucket blob gcs download",
    "audio": "audio sound music wav mp3",
    "message": "email mail smtp inbox sms notification notify",
    "flag": "flag toggle launchdarkly gradually",
    "settings": "config configuration configurable setting env",
    "container": "docker dockerfile container compose pod kubernetes k8s kubectl helm",
    "infrastructure": "terraform provision aws gcp azure pulumi infra",
    "dns": "dns domain cname hostname subdomain",
    "certificate": "tls ssl https certificate cert handshake",
    "local": "local locally localhost laptop dev seed",
    "mac": "mac macos macbook m1 m2 silicon homebrew",
    "arm": "arm arm64 aarch64 raspberry",
    "ios": "ios iphone ipad xcode safari",
    "backup": "backup restore recover dump",
    "deletion": "delete purge archive retention drop truncate erase",
    "docs": "docs documentation readme docstring adr",
    "cost": "cost bill budget expensive spend",
    "export": "export csv spreadsheet excel xlsx report",
    "search": "search elasticsearch opensearch reindex algolia",
    "compatibility": "compatible compatibility breaking deprecate legacy backwards",
    "gpu": "gpu cuda vram fp16 bf16",
}


def _by_term() -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for name, words in _TOPICS.items():
        for term in set(terms.hashes(words.split())):
            found.setdefault(term, []).extend(terms.hashes([f"<{name}>"]))  # No text has this term.
    return found


_BY_TERM = _by_term()


def topics_of(hashed: Iterable[int]) -> list[int]:
    """A term for the topic of each given term that has one, with repeats."""
    return [topic for term in hashed for topic in _BY_TERM.get(term, ())]
