"""Times scicube beside its peers, on the same inputs and cores, and checks that the answers agree."""
