# Core with the CPU back end and the registry, which loads the other back ends at run time.
engine_dep = core_dep
