#pragma once

#include <optional>

#include "common/protocol/worker_messages.h"
#include "worker/sqlite/stage_file.h"

// The two ways from a complete stage into the target. The caller holds the stage's lock.
namespace waybill::sqlite {

// The batch's receipt in the target, if it is published.
std::optional<Publication> find_publication(const Assignment& assignment);

// True if the stage is meant to become the database, and nothing stands at that path.
bool can_link(const Assignment& assignment);

// Makes a finalised stage the database. False if the path was taken or the link refused.
bool link_stage(const Assignment& assignment, const StageFile& file);

// Publishes in one transaction that writes only the target.
Publication copy_stage(const Assignment& assignment, const StageFile& file, const Publish& task);

}  // namespace waybill::sqlite
