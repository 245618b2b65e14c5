// Lets code that was compiled with ARC run on GCC's Objective-C runtime, the only one that Debian has.
//
// clang allows ARC only for GNUstep's own runtime. Its version 1.9 describes classes as GCC's does, with a few more
// fields, so each such module is held back, rewritten and then loaded. There are no weak references here, and a
// class must come after its superclass. This file alone is compiled without ARC.
#include <objc/message.h>
#include <unwind.h>

#include <map>
#include <span>
#include <typeinfo>
#include <vector>

#import "standin.h"

namespace {

// The runtime's records, as far as they are touched.
struct ProtocolList;
struct ProtocolRecord {
  std::size_t version;
  const char* name;
  ProtocolList* adopted;
};
struct ProtocolList {
  ProtocolList* next;
  std::size_t count;
  ProtocolRecord* items[1];
};
struct IvarRecord {
  const char* name;
  const char* type;
  int offset;
};
struct IvarList {
  int count;
  IvarRecord items[1];
};
struct ClassRecord {
  ClassRecord* metaclass;
  const char* superclassName;
  const char* name;
  long version;
  unsigned long flags;
  long size;
  IvarList* ivars;
  void* methodsAndRelatives[4];
  ProtocolList* protocols;
  void* collectorType;
  long abi;
  int** ivarOffsets;
};
struct Symbols {
  unsigned long selectorCount;
  void* selectors;
  unsigned short classCount;
  unsigned short categoryCount;
  ClassRecord* classes[1];
};
struct Module {
  unsigned long version;
  unsigned long size;
  const char* name;
  Symbols* symbols;
};
struct Slot {
  void* unused[4];
  IMP method;
};

constexpr unsigned long kGccModuleVersion = 8;

std::vector<Module*>& heldBack() {
  static std::vector<Module*> modules;
  return modules;
}

void rewrite(ProtocolList* list) {
  for (; list != nullptr; list = list->next) {
    for (ProtocolRecord* protocol : std::span(&list->items[0], list->count)) {
      if (protocol->version != 3) continue;
      protocol->version = 2;
      rewrite(protocol->adopted);
    }
  }
}

/// The compiler leaves the size negative, and the offsets counted from the end of the superclass.
void rewrite(ClassRecord& record) {
  constexpr unsigned long kClassOrMetaclass = 3;
  static std::map<std::string, long> sizes;
  const char* parent = record.superclassName;
  const auto inherited =
      static_cast<int>(sizes.contains(parent) ? sizes[parent] : class_getInstanceSize(objc_getRequiredClass(parent)));
  record.size = sizes[record.name] = inherited - record.size;
  record.flags &= kClassOrMetaclass;
  record.metaclass->flags &= kClassOrMetaclass;
  rewrite(record.protocols);
  for (int i = 0; record.ivars != nullptr && i < record.ivars->count; ++i) {
    IvarRecord& ivar = *(&record.ivars->items[0] + i);
    ivar.offset += inherited;
    *record.ivarOffsets[i] = ivar.offset;
  }
}

Slot* slotOf(IMP method) {
  thread_local Slot slot;
  slot.method = method;
  return &slot;
}

struct Raised {
  id exception;
};

}  // namespace

/// The type of the record that the compiler makes for a `@catch`.
namespace gnustep::libobjc {
struct __objc_class_type_info : std::type_info {
  bool __do_catch(const std::type_info* type, void** thrown, unsigned outer) const override;
};

bool __objc_class_type_info::__do_catch(const std::type_info* type, void** thrown, unsigned /*outer*/) const {
  if (*type != typeid(Raised)) return false;
  *thrown = static_cast<Raised*>(*thrown)->exception;
  return true;
}
}  // namespace gnustep::libobjc

extern "C" {

// The program is linked with --wrap=__objc_exec_class.
void __real___objc_exec_class(Module* module);
void __wrap___objc_exec_class(Module* module) {
  module->version == kGccModuleVersion ? __real___objc_exec_class(module) : heldBack().push_back(module);
}

Slot* objc_msg_lookup_sender(id* receiver, SEL selector, id /*sender*/) {
  return slotOf(objc_msg_lookup(*receiver, selector));
}
Slot* objc_slot_lookup_super(objc_super* receiver, SEL selector) {
  return slotOf(objc_msg_lookup_super(receiver, selector));
}

_Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class, _Unwind_Exception*,
                                         _Unwind_Context*);
_Unwind_Reason_Code __gnustep_objcxx_personality_v0(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                                    _Unwind_Exception* exception, _Unwind_Context* context) {
  return __gxx_personality_v0(version, actions, kind, exception, context);
}

void objc_setProperty(id object, SEL selector, std::ptrdiff_t offset, id value, BOOL atomic, BOOL copy);

// Blocks are no objects here. Only one on the heap has a count.
extern void *_NSConcreteStackBlock[], *_NSConcreteGlobalBlock[], *_NSConcreteMallocBlock[];
static bool isBlock(id object) {
  const void* kind = *reinterpret_cast<void**>(object);
  return kind == _NSConcreteStackBlock || kind == _NSConcreteGlobalBlock || kind == _NSConcreteMallocBlock;
}
static bool isCounted(id block) { return (reinterpret_cast<int*>(block)[2] & (1 << 24)) != 0; }

id objc_retain(id object) {
  if (object == nil || !isBlock(object)) return [object retain];
  return isCounted(object) ? static_cast<id>(_Block_copy(object)) : object;
}
void objc_release(id object) {
  if (object == nil || !isBlock(object)) {
    [object release];
  } else if (isCounted(object)) {
    _Block_release(object);
  }
}
id objc_autorelease(id object) { return object != nil && isBlock(object) ? object : [object autorelease]; }
id objc_retainBlock(id block) { return static_cast<id>(_Block_copy(block)); }
id objc_retainAutorelease(id object) { return objc_autorelease(objc_retain(object)); }
id objc_autoreleaseReturnValue(id object) { return objc_autorelease(object); }
id objc_retainAutoreleaseReturnValue(id object) { return objc_retainAutorelease(object); }
id objc_retainAutoreleasedReturnValue(id object) { return objc_retain(object); }
void objc_storeStrong(id* variable, id object) {
  id old = *variable;
  *variable = objc_retain(object);
  objc_release(old);
}
void objc_setProperty_atomic(id object, SEL selector, id value, std::ptrdiff_t offset) {
  objc_setProperty(object, selector, offset, value, YES, NO);
}
void objc_setProperty_atomic_copy(id object, SEL selector, id value, std::ptrdiff_t offset) {
  objc_setProperty(object, selector, offset, value, YES, YES);
}
void objc_setProperty_nonatomic_copy(id object, SEL selector, id value, std::ptrdiff_t offset) {
  objc_setProperty(object, selector, offset, value, NO, YES);
}
void* objc_autoreleasePoolPush() { return [NSAutoreleasePool new]; }
void objc_autoreleasePoolPop(void* pool) { [static_cast<id>(pool) release]; }

}  // extern "C"

void standin::loadArcClasses() {
  for (Module* module : heldBack()) {
    for (ClassRecord* record : std::span(&module->symbols->classes[0], module->symbols->classCount)) rewrite(*record);
    module->version = kGccModuleVersion;
    module->size = sizeof(Module);
    __real___objc_exec_class(module);
  }
}

void standin::raise(NSException* exception) { throw Raised{exception}; }
