"""The count file of GlobalArchive and CheckEM: MaxN for each deployment and taxon."""

import re

COLUMNS = ["campaignid", "opcode", "family", "genus", "species", "count"]
UNKNOWN, ANY_SPECIES = "Unknown", "spp"


def file_name(campaign: str) -> str:
    return re.sub(r'[\\/:*?"<>|]', "-", campaign) + "_count.csv"


def campaign_of(name: str) -> str:
    """The campaign that a count or metadata file is named after, or nothing."""
    named = re.fullmatch(r"(.+)_(count|metadata)\.\w+", name, re.IGNORECASE)
    return named[1] if named else ""


def ranks_of(taxon: str) -> tuple[str, str, str]:
    """Family, genus and species, as far as a name alone tells them. No two names give the same."""
    first, _, rest = taxon.partition(" ")
    if first.endswith("idae") and " " in rest:
        return first, *ranks_of(rest)[1:]
    if first.endswith("idae"):
        return first, UNKNOWN, rest or ANY_SPECIES
    if first[:1].isupper():
        return UNKNOWN, first, rest or ANY_SPECIES
    return UNKNOWN, UNKNOWN, taxon or ANY_SPECIES
