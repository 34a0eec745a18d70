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
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialRequest, recipe, outcome, check)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, recipe, status, ms, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuningKey, region, data, window, guards, strict)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, key, generator, trials)

namespace {

// The region's boundary travels as further outputs.
json workload_json(const Workload& workload) {
  Program program = workload.program;
  for (const Value& value : workload.region.boundary) program.outputs.push_back({"", value});
  return {{"program", serialise(program)},
          {"results", workload.region.results.size()},
          {"sizes", workload.sizes}};
}

Workload workload_from(const json& object) {
  Program program = deserialise(object.at("program"));
  const std::vector<Value> values = program.output_values();
  const std::ptrdiff_t results = object.at("results");
  program.outputs.erase(program.outputs.begin() + results, program.outputs.end());
  return {program,
          {program.output_values(), {values.begin() + results, values.end()}},
          object.at("sizes").get<Bindings>()};
}

json job_json(const Job& job) {
  return {
      {"device", job.device},  {"ordinal", job.ordinal}, {"workload", workload_json(job.workload)},
      {"strict", job.strict},  {"setups", job.setups},   {"seams", job.seams},
      {"tunings", job.tunings}};
}

Job job_from(const json& object) {
  Job job{.workload = workload_from(object.at("workload"))};
  object.at("device").get_to(job.device);
  object.at("ordinal").get_to(job.ordinal);
  object.at("strict").get_to(job.strict);
  object.at("setups").get_to(job.setups);
  object.at("seams").get_to(job.seams);
  object.at("tunings").get_to(job.tunings);
  return job;
}

// A compiler's log need not be valid UTF-8.
std::string line_of(const json& object) {
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

std::string encode(const WorkerRequest& request) {
  if (const auto* compile = std::get_if<CompileRequest>(&request))
    return line_of({{"compile", *compile}});
  if (const auto* job = std::get_if<Job>(&request)) return line_of({{"job", job_json(*job)}});
  return line_of({{"trial", std::get<TrialRequest>(request)}});
}

WorkerRequest decode_request(const std::string& line) {
  const json object = json::parse(line);
  if (object.contains("compile")) return object.at("compile").get<CompileRequest>();
  if (object.contains("job")) return job_from(object.at("job"));
  return object.at("trial").get<TrialRequest>();
}

std::string encode(const Trial& answer) { return line_of(answer); }

Trial decode_answer(const std::string& line) { return json::parse(line).get<Trial>(); }

}  // namespace autogpu
