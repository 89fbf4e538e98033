"""English words that say little about what a text is about."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


GRAMMAR = _words("""
    a about above actually after again against all almost already also always am an and another any
    anybody anyone anything anyway are aren around as at basically be because been before being
    below between both but by can cannot cant could couldn d did didn didnt do does doesn doesnt
    doing don dont during each either else even ever every everything few for from further had hadn
    has hasn have haven having he her here hers herself him himself his how however i if im in into
    is isn isnt it its itself ive just kinda let lets ll m many may maybe me might mine more most
    much must my myself need needs neither never nor not now of off on once one ones only onto or
    other others our ours ourselves out over own per probably quite rather re really s same shall
    she should shouldn since so some somebody someone something somewhere still such t than that
    thats the their theirs them themselves then there these they thing things this those though
    through to too under until up upon us ve very via want wanna wants was wasn we were weren what
    whats when where whether which while who whom whose why will with within without won wont would
    wouldn yet you your yours yourself
""")

ASSENT = _words("""
    agreed ahead alright carry continue k kk ok okay please pls proceed sure y yea yeah yep yes yup
""")

COURTESY = _words("""
    afternoon ah amazing appreciate appreciated awesome brilliant bye cheers cool evening excellent
    fantastic fine good goodbye goodnight great haha hello hey hi hmm lgtm lol lovely morning nah
    nevermind nice no nope oh oops perfect sorry thank thanks thx ty wonderful wow
""")

# Each of these could be in a request to any project, so sharing one is weak evidence.
EVERYDAY = _words("""
    able add answer app ask back bad best better big bit break broken bug call case change check
    class clean code come comment correct create current day describe difference different done
    down easy end error example exist explain fail failure feel file find finish first fix function
    get give go going got guess handle happen help idea implement instead issue job keep kind know
    last later left like likely line list little long look lot made make mean mention method move
    name new next number old open option page part pass people place point problem project put
    question quick read ready real reason remove rename repo return right run said say second see
    seem sense set short show simple small sound start step stop stuff suggest summarize take talk
    tell think time today tomorrow top try turn two type update use user value variable wait way
    well word work write wrong
""")

SILENT = GRAMMAR | ASSENT | COURTESY
