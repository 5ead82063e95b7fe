"""Which protocol serves a job, and the nearest one that would if the asked one cannot."""

from fedloom_algorithms.regression.options import Options
from fedloom_core.errors import FedloomError
from fedloom_core.spec.settings import suggest

PROTOCOLS = ("exact", "coordinated", "two-party")


def needs_coordinator(protocol: str, algorithm: str, hosts: int) -> bool:
    return protocol == "coordinated" or (
        protocol == "exact" and (algorithm, hosts) != ("linear", 1)
    )


def choose_protocol(options: Options, algorithm: str, hosts: int, independent: bool) -> str:
    def obstacle(protocol: str) -> str:
        if protocol != "exact" and algorithm == "poisson":
            return "does not fit Poisson regression"
        if protocol == "two-party" and hosts > 1:
            return "takes only one host"
        if protocol == "exact" and options.descends:
            return "takes no `batch_size` or `learning_rate`"
        if needs_coordinator(protocol, algorithm, hosts) and not independent:
            return "needs an independent coordinator, and a party runs this federation's"
        return ""

    asked = options.protocol
    if asked is not None and asked not in PROTOCOLS:
        raise FedloomError(f"options: there is no protocol `{asked}`; {suggest(asked, PROTOCOLS)}")
    possible = [protocol for protocol in PROTOCOLS if not obstacle(protocol)]
    # Unasked, we never trade the exact model for an approximation unless trust forces it.
    chosen = asked or ("exact" if independent or not possible else possible[0])
    if chosen in possible:
        return chosen
    if possible:
        cure = f'set protocol = "{possible[0]}" under [options]'
    elif options.descends and algorithm == "poisson":
        cure = 'use protocol = "exact", without `batch_size` and `learning_rate`'
    elif algorithm == "poisson":
        cure = 'use algorithm = "linear" with one host, or an independent coordinator'
    else:
        cure = 'use one host with protocol = "two-party", or an independent coordinator'
    raise FedloomError(f"the `{chosen}` protocol {obstacle(chosen)}; {cure}")
