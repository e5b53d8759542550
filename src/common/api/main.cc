// Writes the API's schema to a file, for the build of the page.
#include <fstream>

#include "api/schema.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream file(argv[1]);
  file << berth::print_pretty_json(berth::api::schema()) << std::endl;
  return file ? 0 : 1;
}
