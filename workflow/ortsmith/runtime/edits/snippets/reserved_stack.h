// Windows has no red zone. A kernel that uses one is entered through a frame that holds a copy of its stack arguments
// and, above those, room for its values. Their offsets then count from .LReservedTop and not from zero.
        .equ    .LCopiedArguments, 12
        // Above the return address and the arguments, even after 8 pushes and for the lowest of 128 bytes.
        .equ    .LReservedTop, 8 + 8 * .LCopiedArguments + 64 + 128 + 8
        .equ    .LReservedFrame, .LReservedTop + 8

        .macro RESERVE_STACK
.ifdef .LNeedsReserve
        sub     rsp, .LReservedFrame - 8 * .LCopiedArguments
        .rept   .LCopiedArguments
        push    QWORD PTR [rsp + .LReservedFrame]
        .endr
        call    .LKernel\@
        add     rsp, .LReservedFrame
        ret
        .p2align 4
.LKernel\@:
.endif
        .endm

        // Only ELF has this directive.
        .macro .hidden Symbol
        .endm
