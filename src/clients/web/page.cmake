# Writes OUTPUT, the page's files as C++ initializers. It bundles a copy of SOURCE in the build
# folder. It never fails: without the page, OUTPUT holds a note that says why.
cmake_minimum_required(VERSION 3.22)
get_filename_component(folder ${OUTPUT} DIRECTORY)
set(copy ${folder}/page)
file(REMOVE ${folder}/page.stamp)

macro(leave_out why)
  set(note "This berth was built without its page, because ${why}. The API at /rpc works.")
  message(NOTICE "${note}")
  file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "{\"/\", \"text/plain\", \"${note}\\n\"sv},\n")
  return()
endmacro()

if(NOT SOURCE)
  leave_out("BERTH_PAGE is off; configure with -DBERTH_PAGE=ON")
endif()
find_program(node node)
find_program(npm npm)
if(NOT node OR NOT npm)
  leave_out("Node or npm is missing; install both and build again")
endif()

file(REMOVE_RECURSE ${copy}/src ${copy}/static)
file(COPY ${SOURCE}/ DESTINATION ${copy} PATTERN node_modules EXCLUDE)
file(SHA256 ${SOURCE}/package-lock.json lock)
if(NOT EXISTS ${copy}/node_modules/.${lock})
  execute_process(
    COMMAND ${npm} ci --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline
            --fetch-retries=0 --fetch-timeout=30000 --loglevel=error
    WORKING_DIRECTORY ${copy} TIMEOUT 180 RESULT_VARIABLE failed OUTPUT_QUIET)
  if(failed OR NOT EXISTS ${copy}/node_modules/esbuild/package.json)
    leave_out("npm could not fetch its packages; build again with a network")
  endif()
  file(TOUCH ${copy}/node_modules/.${lock})
endif()

execute_process(COMMAND ${node} api-types.mjs ${SCHEMA} WORKING_DIRECTORY ${copy}
                RESULT_VARIABLE failed)
if(NOT failed)
  execute_process(COMMAND ${node} bundle.mjs ${OUTPUT} WORKING_DIRECTORY ${copy}
                  RESULT_VARIABLE failed)
endif()
if(failed)
  leave_out("bundling it failed; see the build's output, and use Node 18 or later")
endif()
file(TOUCH ${folder}/page.stamp)
