"""Stand-ins for the two services that no package registry carries: Gravitino and YTsaurus."""
