#include "daemon/service/log.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "common/text/printable.h"

namespace waybill {

void start_log(const std::filesystem::path& file, bool to_stderr) {
  constexpr size_t kMostBytes = size_t{8} << 20;
  auto logger = std::make_shared<spdlog::logger>(
      "waybilld", std::make_shared<spdlog::sinks::rotating_file_sink_mt>(file, kMostBytes, 1));
  if (to_stderr) logger->sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  logger->flush_on(spdlog::level::info);
  spdlog::set_default_logger(logger);
}

void log_info(std::string_view text) { spdlog::info("{}", printable(text)); }

void log_warning(std::string_view text) { spdlog::warn("{}", printable(text)); }

}  // namespace waybill
