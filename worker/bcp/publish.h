#pragma once

#include "worker/bcp/directory.h"
#include "worker/bcp/stage.h"

namespace waybill::bcp {

// Gives the table the rows of a stage that is complete and synced. It commits by one rename, to
// NAME.bcp, before which NAME.fmt and NAME.sql are in place. What is left of the stage stays.
Publication publish_stage(const Assignment& assignment, const Publish& task, const Stage& stage,
                          Directory& directory);

}  // namespace waybill::bcp
