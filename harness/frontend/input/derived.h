/* Files that are generated from the vocabulary. */
#pragma once

#include <icfuzz/contract.h>

#include <stdio.h>

/* dicts/records.dict, for the targets that run inputs. */
void derived_record_dictionary(FILE *out, const ic_impl *impl);
/* dicts/scenario.dict, for fuzz_scenario. */
void derived_scenario_dictionary(FILE *out, const ic_impl *impl);
/* docs/vocabulary.md */
void derived_reference_page(FILE *out, const ic_impl *impl);
