// What the thread pool asks of cpuinfo: which logical processors share a core. On x86 nothing else needs that library.
#if defined(__linux__) && defined(__x86_64__)
#include <stdio.h>

#include <map>
#include <vector>

namespace ortsmith::cores {

struct Processor {
  int linux_id;
};
struct Core {
  uint32_t processor_start, processor_count;
};
struct Topology {
  std::vector<Processor> processors;
  std::vector<Core> cores;
};

static Topology& Found() {
  // Never destroyed, since a thread pool may be made as the process ends.
  static Topology& topology = *new Topology;
  return topology;
}

static bool Read() {
  FILE* file = fopen("/proc/cpuinfo", "re");
  if (!file) return false;
  // By package and core. A kernel that gives neither has one core for each processor.
  std::multimap<std::pair<int, int>, int> places;
  int processor = -1, package = 0, core = 0;
  char line[256];
  for (bool more = true, at_start = true; more;) {
    more = fgets(line, sizeof(line), file);
    if (!more || (at_start && line[0] == '\n')) {
      if (processor >= 0) places.emplace(std::pair(package, core), processor);
      processor = -1;
    } else if (at_start) {
      if (sscanf(line, "processor : %d", &processor) == 1) core = processor;
      sscanf(line, "physical id : %d", &package);
      sscanf(line, "core id : %d", &core);
    }
    at_start = more && strchr(line, '\n');
  }
  fclose(file);
  Topology& found = Found();
  const std::pair<int, int>* last = nullptr;
  for (const auto& [place, id] : places) {
    if (!last || *last != place) found.cores.push_back({uint32_t(found.processors.size()), 0});
    ++found.cores.back().processor_count;
    found.processors.push_back({id});
    last = &place;
  }
  return last;
}

}  // namespace ortsmith::cores

#define cpuinfo_initialize() ortsmith::cores::Read()
#define cpuinfo_get_cores_count() uint32_t(ortsmith::cores::Found().cores.size())
#define cpuinfo_get_core(index) &ortsmith::cores::Found().cores[index]
#define cpuinfo_get_processor(index) &ortsmith::cores::Found().processors[index]
#endif
