"""One name for a taxon that a sheet gives as family, genus and species."""

from fincount.core.names import fold


def taxon_name(family: str, genus: str, species: str) -> str:
    """`Genus species`, or `Family spp` where the genus is not known."""
    group = next((name for name in (genus, family) if fold(name) not in ("", "unknown")), "")
    if not group:
        return "" if fold(species) == "spp" else species
    # Some sheets give the whole binomial as the species.
    whole = fold(species).startswith(f"{fold(group)} ") or (" " in species and species[0].isupper())
    return species if whole else f"{group} {species or 'spp'}"
