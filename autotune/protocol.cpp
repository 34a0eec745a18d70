#include "autotune/protocol.hpp"

#include <nlohmann/json.hpp>

namespace autogpu {

using nlohmann::json;

// nlohmann finds these through their arguments' namespace.
void to_json(json& object, const Tensor& tensor) {
  object = {{"type", tensor.type()},
            {"shape", tensor.shape()},
            {"bytes", std::vector(tensor.bytes().begin(), tensor.bytes().end())}};
}

void from_json(const json& object, Tensor& tensor) {
  tensor = Tensor(object.at("type").get<ElementType>(), object.at("shape").get<Extents>());
  std::size_t index = 0;
  for (std::byte& byte : tensor.bytes()) object.at("bytes").at(index++).get_to(byte);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, source, headers, threads, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileRequest, device, compute_capability, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegionKind, compute, storage, axes, border, per_call, is_lcc,
                                   has_mask, has_x_mask)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload, kind, data, before, after, kernel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, device, ordinal, workload, strict, kernels, seams)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialRequest, recipe, kernel, check)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, recipe, status, ms, detail)

namespace {

// A compiler's log need not be valid UTF-8.
std::string line_of(const json& object) {
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

std::string encode(const WorkerRequest& request) {
  if (const auto* compile = std::get_if<CompileRequest>(&request))
    return line_of({{"compile", *compile}});
  if (const auto* job = std::get_if<Job>(&request)) return line_of({{"job", *job}});
  return line_of({{"trial", std::get<TrialRequest>(request)}});
}

WorkerRequest decode_request(const std::string& line) {
  const json object = json::parse(line);
  if (object.contains("compile")) return object.at("compile").get<CompileRequest>();
  if (object.contains("job")) return object.at("job").get<Job>();
  return object.at("trial").get<TrialRequest>();
}

std::string encode(const Trial& answer) { return line_of(answer); }

Trial decode_answer(const std::string& line) { return json::parse(line).get<Trial>(); }

}  // namespace autogpu
