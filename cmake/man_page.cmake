# Makes tauto.1 from the help of the command at TAUTO, so that the two cannot disagree.
function(read_help variable)
  execute_process(COMMAND ${TAUTO} ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

read_help(overview)
string(REGEX MATCH "^(.*)\n\nusage: .*\ncommands:\n(.*)\n\nexamples:\n(.*)\n\n(.*)$" found "${overview}")
if(NOT found)
  message(FATAL_ERROR "the command's help has changed its form")
endif()
set(description "${CMAKE_MATCH_1}")
set(examples "${CMAKE_MATCH_3}")
set(status "${CMAKE_MATCH_4}")
string(REGEX MATCHALL "\n  [a-z]+" commands "\n${CMAKE_MATCH_2}")

set(page ".TH TAUTO 1 \"\" \"tauto ${VERSION}\"
.SH NAME
tauto \\- convert, verify and run neural networks
.SH SYNOPSIS
.B tauto
.I COMMAND
.RI [ ARGUMENTS ]
.RB [ \\-\\-json ]
.SH DESCRIPTION
${description}
.SH COMMANDS
")
foreach(command ${commands})
  string(STRIP "${command}" command)
  read_help(text ${command})
  string(REGEX MATCH "^usage: ([^\n]*)\n\n(.*)\n\nflags:(\n.*)\n\nexamples:\n(.*)$" found "${text}")
  if(NOT found)
    message(FATAL_ERROR "the help of ${command} has changed its form")
  endif()
  set(flags "${CMAKE_MATCH_3}")
  set(own_examples "${CMAKE_MATCH_4}")
  string(APPEND page ".SS ${CMAKE_MATCH_1}\n${CMAKE_MATCH_2}")
  string(REGEX REPLACE "\n +((\\\\-[a-z], )?[^ \n]+( [^ \n]+)?) +" "\n.TP\n.B \\1\n" flags "${flags}")
  string(APPEND page "${flags}\n.PP\n.EX\n${own_examples}.EE\n")
endforeach()
file(WRITE tauto.1 "${page}.SH EXIT STATUS\n${status}.SH EXAMPLES\n.EX\n${examples}\n.EE\n")
