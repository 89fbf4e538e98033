"""The closed word lists that the extractor reads by, all in lower case."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(words: frozenset[str]) -> str:
    """A pattern for any one of the words, trying longer ones first."""
    return "(?:" + "|".join(sorted(words, key=lambda word: (-len(word), word))) + ")"


ANYMORE = re.compile(r"\bany ?(?:more|longer)\b")
FIRST_PERSON = _words("i we me us my our myself")
THIRD_PERSON = _words("he she it they his her its their")
ARTICLES = _words("the a an this")
BE = _words("am is are 'm 're 's be been")
WAS = _words("was were")
HAVE = _words("have has 've had")
ADVERBS = _words("""
    still now currently also really just recently finally generally usually mostly mainly always
    strongly actually already both all definitely absolutely primarily previously formerly once
    much only totally officially originally typically normally personally happily fully presently
    exclusively truly especially eventually then since
""")
FILLERS = _words("""
    fyi btw so well oh ok okay yes yeah yep also and but actually anyway honestly now currently
    today nowadays then plus hi hey personally recently yesterday previously originally lately
""")
PREPOSITIONS = _words("""
    in on at for with to from by as over under since until till after before during because when
    while where which who that instead rather than via through without about so though although
    near behind across into except like whenever due
""")
# A noun phrase that holds one of these is really a clause, or points at something unnamed.
NOT_IN_NAMES = (FIRST_PERSON | THIRD_PERSON | BE | WAS | HAVE) - {"my", "our"} | _words("""
    you your him them there here that these those what who whom whose which how why where when not
    no never nor neither none nobody nothing someone somebody something anyone anything everyone
    everybody everything do does did will would can could should must may might shall let let's
    please make ensure verify check confirm tell says whether because don't doesn't didn't isn't
    aren't wasn't won't can't i'm it's that's we're i've we've i'll we'll i'd we'd
""")
VAGUE = _words("""
    one ones both either each some any more less many most few other another same lot bit way
    thing things stuff idea fact fear hope peace denial general advance time sense
""")
TIMES = _words("""
    january february march april may june july august september october november december monday
    tuesday wednesday thursday friday saturday sunday today tomorrow yesterday tonight noon
    midnight spring summer autumn fall winter week month year quarter sprint weekend night morning
""")
JOBS = _words("""
    engineer developer programmer designer manager director lead architect analyst scientist
    researcher consultant teacher professor lecturer nurse doctor physician surgeon dentist lawyer
    attorney accountant writer editor journalist artist musician photographer chef cook baker
    pilot driver mechanic electrician plumber carpenter farmer librarian pharmacist therapist
    student intern founder cofounder ceo cto cfo vp officer administrator admin technician tester
    recruiter contractor freelancer assistant specialist coordinator sre translator vet barista
    chemist biologist physicist economist psychologist mathematician statistician
""")
# "My X is ..." with these nouns gives an opinion or the state of a task, not an attribute.
NOT_ATTRIBUTES = _words("""
    guess question point problem issue concern worry hope plan goal idea feeling theory thought
    understanding impression bet hunch suspicion dream wish aim advice suggestion answer reason
    opinion view take assumption mistake fault bad thing truth rest result error
""")
SETTINGS = _words("""
    timeout limit size level port branch version ttl interval threshold count length region
    deadline date budget quota rate period url host path password mode format language database
    timezone retries delay depth width default name price capacity
""")
# Capitalised words that open a line with a colon, and are not a speaker's name.
HEADINGS = _words("""
    note notes update fyi btw ps edit context background summary status reminder important info
    fact facts correction decision news tip warning remember also answer subject re details setup
    stack bio profile memory preference preferences log result change changes ok yes no nb tldr
    me user human today yesterday heads up quick one thing fun good bad first second finally about
""")
# "Moved to X" is about a home unless X is known, or looks, to be one of these.
EMPLOYERS = _words("""
    google meta facebook amazon apple microsoft netflix uber airbnb stripe openai anthropic nvidia
    ibm intel oracle salesforce adobe tesla spotify twitter linkedin samsung
""")
HOSTS = _words("""
    aws gcp azure heroku vercel netlify render fly.io cloudflare digitalocean hetzner linode ec2
    ecs eks gke lambda fargate kubernetes k8s railway
""")
TOOLS = HOSTS | _words("""
    python rust go java kotlin swift ruby scala elixir node deno bun react vue angular svelte
    django flask rails spring express postgres redis kafka mongo cassandra snowflake docker podman
    terraform pulumi ansible jenkins travis git mercurial jira linear trello asana notion slack
    teams discord zoom figma sketch vim neovim emacs zed cursor linux windows mac ubuntu debian
    fedora arch android chrome firefox safari webpack vite yarn poetry gradle maven bazel jest
    vitest cypress playwright nginx caddy datadog grafana sentry gmail outlook bitbucket
""")
# "The timeout is too short" judges a setting, and does not give its value.
DESCRIPTIONS = _words("""
    too very so quite pretty fine good bad wrong right correct incorrect invalid ok okay high low
    long short big small large slow fast broken down up empty unknown different important great
    huge tiny old new stale full ready out off gone hard easy weird odd close soon tight
""")
# Like a setting, these take any word as their value: "my shell is zsh".
ATTRIBUTES = _words("""
    role title job occupation profession shell editor ide browser os distro username handle
    nickname pronouns hobby major diet team department stack framework license theme color colour
""")
PEOPLE = _words("""
    mother father mom mum dad parent sister brother son daughter wife husband partner girlfriend
    boyfriend friend colleague coworker teammate boss cousin aunt uncle grandmother grandfather
    kid children family neighbor neighbour roommate team user client customer
""")
