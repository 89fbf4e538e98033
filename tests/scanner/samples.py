"""Made-up credentials and ordinary text, model-written. Every value comes from a seed.

The phrasings are in `tuning.txt`, which the rules were fitted to, and `held-out.txt`, which was
written afterwards. Under `# keys`, `{key}` takes each kind of key in turn. Under `# secrets` the
first field is the secret. Under `# ordinary` nothing is. `\\n` is a line break.
"""

import base64
import random
import re
import string
from pathlib import Path

_MIXED = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _MIXED,
    "b": _MIXED + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "p": _MIXED + "!@#%^&*",
    "u": string.ascii_uppercase + "234567",
    "w": _MIXED + "-_",
}
_WORDS = ["harbor", "maple", "tiger", "winter", "copper", "falcon", "pickle", "meadow"]
_FIELD = re.compile(r"\{([abdhlpuw]\d+|uuid|human|word|basic)\}")

KEYS = {
    "Anthropic": "sk-ant-api03-{w93}AA",
    "Atlassian": "ATATT3{w186}",
    "AWS id": "AKIA{u16}",
    "AWS secret": "{b40}",
    "Azure storage": "{b86}==",
    "Cloudflare": "{w40}",
    "Databricks": "dapi{h32}",
    "Datadog": "{h32}",
    "DigitalOcean": "dop_v1_{h64}",
    "Discord": "M{a23}.{w6}.{w27}",
    "Docker": "dckr_pat_{w27}",
    "Doppler": "dp.pt.{a43}",
    "GitHub classic": "ghp_{a36}",
    "GitHub fine-grained": "github_pat_{a22}_{a59}",
    "GitLab": "glpat-{w20}",
    "Google": "AIza{w35}",
    "Google OAuth": "GOCSPX-{w28}",
    "Grafana": "glsa_{a32}_{h8}",
    "Groq": "gsk_{a52}",
    "Heroku": "{uuid}",
    "Hugging Face": "hf_{a34}",
    "JWT": "eyJ{w33}.eyJ{w60}.{w43}",
    "Linear": "lin_api_{a40}",
    "Mailchimp": "{h32}-us14",
    "Notion": "ntn_{d11}{a35}",
    "npm": "npm_{a36}",
    "OpenAI": "sk-proj-{w74}T3BlbkFJ{w74}",
    "OpenRouter": "sk-or-v1-{h64}",
    "Postman": "PMAK-{h24}-{h34}",
    "Pulumi": "pul-{h40}",
    "PyPI": "pypi-AgEIcHlwaS5vcmc{w70}",
    "RubyGems": "rubygems_{h48}",
    "SendGrid": "SG.{w22}.{w43}",
    "Shopify": "shpat_{h32}",
    "Slack": "xoxb-{d12}-{d13}-{a24}",
    "Stripe": "sk_live_{a24}",
    "Stripe webhook": "whsec_{a32}",
    "Telegram": "{d10}:AA{w33}",
    "Vault": "hvs.{w95}",
    "in-house": "{a32}",
}


def fill(template, rng):
    def value(match):
        name = match[1]
        if name == "uuid":
            return fill("{h8}-{h4}-4{h3}-a{h3}-{h12}", rng)
        if name == "word":
            return rng.choice(_WORDS) + rng.choice(_WORDS)
        if name == "human":
            word = rng.choice([str.title, str.lower])(rng.choice(_WORDS))
            return (
                f"{word}{rng.choice(['', '_', '@'])}{rng.randint(10, 2030)}{rng.choice(['', '!'])}"
            )
        if name == "basic":
            return base64.b64encode(fill("deploy:{a12}", rng).encode()).decode()
        return "".join(rng.choices(_ALPHABETS[name[0]], k=int(name[1:])))

    return _FIELD.sub(value, template)


def _lines(name, section):
    text = (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8")
    lines = text.split(f"# {section}\n")[1].split("\n\n")[0].splitlines()
    return [line.replace("\\n", "\n") for line in lines]


def credentials(name, section, seed, repeats=5):
    """(template, text, secret) for `section` "keys" or "secrets"."""
    rng = random.Random(seed)
    for line in _lines(name, section):
        if section == "keys":
            for key in KEYS.values():
                secret = fill(key, rng)
                yield line.replace("{key}", key), line.replace("{key}", secret), secret
        else:
            before, field, after = _FIELD.split(line, maxsplit=1)
            for _ in range(repeats):
                secret = fill(f"{{{field}}}", rng)
                yield line, before + secret + fill(after, rng), secret


def ordinary(name, seed):
    rng = random.Random(seed)
    return [fill(line, rng) for line in _lines(name, "ordinary")]


def leaks(secret, redacted):
    """Whether eight characters in a row of the secret, or all of a shorter one, are left."""
    return any(secret[n : n + 8] in redacted for n in range(max(1, len(secret) - 7)))
